# The Python package, which no other target needs.  PYTHON picks the interpreter; Debian's gets the
# packages that it needs, and any other must have cloudpickle, numpy, pip, pytest and setuptools.
#
#	check-python	its tests, and those that install it; PYTEST='-k cancel' picks some
#	lint-python	flake8 on all Python, mypy on what is not a test, and clang-tidy
#	bench-python	it against the standard pools
#	fuzz-python	the reader of confined tasks' results and logs, for FUZZ_SECONDS

.PHONY: python setup-python check-python lint-python bench-python fuzz-python

PYTHON = /usr/bin/python3
PYTHON_PACKAGES = $(addprefix python3-,cloudpickle dev numpy pip pytest setuptools venv wheel) git
DEBIAN_PYTHON = $(shell /usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
PYTHON_HEADERS = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
PYTHON_MODULES = $(wildcard python/weft/*.py)
RUN_PYTHON = PYTHONPATH='$(abspath $(O)/python)' PYTHONDONTWRITEBYTECODE=1 $(PYTHON)

# The package as it would be installed.  Its extension suits every version of Python.
python: $(PYTHON_MODULES:%=$(O)/%) $(O)/python/weft/_core.abi3.so
	@$(PYTHON) -m compileall -q $(O)/python

$(O)/python/%.py: python/%.py
	@install -D -m 644 $< $@

$(O)/python/%.o: INCLUDES = -isystem $(PYTHON_HEADERS)
tidy/python/%: TIDY_FLAGS += -isystem $(PYTHON_HEADERS)
$(O)/python/weft/_core.abi3.so: $(call objects,python/weft/*.c) $(O)/libweft.a
	$(LINK) -shared -Wl,--exclude-libs,ALL

# Apt can make the configuration stale, so each of these builds in a make of its own.
setup-python:
	@$(MAKE) setup TOP=$(TOP) PACKAGES='$(PYTHON_PACKAGES) flake8 mypy python3-typeshed'
	@$(MAKE) setup TOP=$(TOP) PACKAGES=libpython$(DEBIAN_PYTHON)-testsuite

check-python bench-python fuzz-python lint-python: setup-python

check-python:
	@$(MAKE) python
	@$(RUN_PYTHON) -m pytest -q -rs -p no:cacheprovider python/tests $(PYTEST)

bench-python:
	@$(MAKE) python
	@$(RUN_PYTHON) python/tests/bench.py $(BENCH)

fuzz-python:
	@$(MAKE) python
	@$(RUN_PYTHON) python/tests/fuzz.py $(FUZZ_SECONDS)

lint-python:
	@$(MAKE) $(patsubst %,tidy/%,$(wildcard python/weft/*.c))
	@/usr/bin/python3 -m flake8 --max-line-length=100 python examples test
	@/usr/bin/python3 -m mypy --config-file=python/pyproject.toml --cache-dir=$(B)/mypy \
	    python/weft python/setup.py examples/*.py
