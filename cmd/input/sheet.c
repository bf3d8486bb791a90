/*
 * Lines wait in a queue, at first until the survey has seen enough of them, and from then on one at
 * a time.
 */
#include "input/sheet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "input/layout.h"

struct sheet {
	struct sheet_rules rules;
	struct text queue; /* each line ends in a NUL */
	size_t taken;
	bool ended, is_surveyed, has_layout;
	struct survey survey;
	struct layout layout;
	struct cells cells;
	struct text refusal;
};

struct sheet *
sheet_new(struct sheet_rules rules)
{
	struct sheet *sheet = allocate(sizeof(*sheet));

	sheet->rules = rules;
	survey_init(&sheet->survey, rules.separator, rules.command);
	return sheet;
}

void
sheet_add_line(struct sheet *sheet, struct span line)
{
	if (!sheet->is_surveyed && survey_take_hint(&sheet->survey, line))
		line.size = 0;
	if (!sheet->is_surveyed)
		sheet->is_surveyed = survey_add_line(&sheet->survey, line);
	text_add(&sheet->queue, line.data, line.size);
	text_putc(&sheet->queue, '\0');
}

void
sheet_end(struct sheet *sheet)
{
	sheet->ended = sheet->is_surveyed = true;
}

static bool
settle_layout(struct sheet *sheet, struct text *error)
{
	if (!survey_conclude(&sheet->survey, sheet->rules.has_header, &sheet->layout, error))
		return false;
	survey_free(&sheet->survey);
	cells_init(&sheet->cells, sheet->layout.separator, sheet->rules.keeps_blanks);
	sheet->has_layout = true;
	return true;
}

static bool
take_line(struct sheet *sheet, struct span *line)
{
	if (sheet->taken == sheet->queue.size) {
		text_resize(&sheet->queue, 0);
		sheet->taken = 0;
		return false;
	}
	*line = span_of(sheet->queue.data + sheet->taken);
	sheet->taken += line->size + 1;
	return true;
}

static void
check_length(struct sheet *sheet)
{
	const struct layout *layout = &sheet->layout;
	struct shape shape = sheet->cells.shape;

	if (shape.fields >= layout->width && shape.extent <= layout->width &&
	    (shape.fields == layout->fields || shape.fields == layout->usual_fields))
		return;
	if (shape.fields == layout->fields)
		text_printf(&sheet->refusal,
		    "line %" PRIu64 " has text in column %zu, beyond the table", shape.line,
		    shape.extent);
	else
		text_printf(&sheet->refusal, "line %" PRIu64 " has %zu field%s, and %s %zu",
		    shape.line, shape.fields, shape.fields == 1 ? "" : "s",
		    layout->header_line > 0 ? "the header has" : "the table has", layout->fields);
}

/* Drops or adds empty values at the end. */
static void
fit_to_width(struct cells *cells, size_t width)
{
	for (; cells->shape.fields > width; cells->shape.fields--)
		text_resize(&cells->values, cells->values.size - 1);
	for (; cells->shape.fields < width; cells->shape.fields++)
		text_putc(&cells->values, '\0');
}

static struct row
make_row(struct sheet *sheet, struct span line)
{
	struct cells *cells = &sheet->cells;
	bool is_garbled = cells->state == ROW_GARBLED;
	bool is_blank = !is_garbled && cells->shape.filled == 0;

	text_resize(&sheet->refusal, 0);
	if (is_garbled) {
		text_printf(&sheet->refusal,
		    "line %" PRIu64 " has text after a closing quote; double a quote inside quotes",
		    cells->shape.line);
		return (struct row){ { line.data, line.size + 1 }, sheet->refusal.data, false };
	}
	if (cells->shape.fields > MAX_FIELDS)
		return (struct row){ text_span(&cells->values), TOO_MANY_FIELDS, false };
	if (!is_blank)
		check_length(sheet);
	if (sheet->refusal.size > 0)
		return (struct row){ text_span(&cells->values), sheet->refusal.data, false };
	fit_to_width(cells, MIN(sheet->layout.width, MAX_FIELDS));
	return (struct row){ text_span(&cells->values), NULL, is_blank };
}

enum pull
sheet_next(struct sheet *sheet, struct row *row, struct text *error)
{
	struct cells *cells = &sheet->cells;
	struct span line;

	if (!sheet->is_surveyed)
		return PULL_WAIT;
	if (!sheet->has_layout && !settle_layout(sheet, error))
		return PULL_ERROR;
	while (take_line(sheet, &line) && cells_add_line(cells, line) != ROW_LOST)
		if (cells->state != ROW_OPEN && cells->shape.line >= sheet->layout.header_line) {
			*row = make_row(sheet, line);
			return PULL_READY;
		}
	if (cells->state != ROW_LOST && !(cells->state == ROW_OPEN && sheet->ended))
		return sheet->ended ? PULL_END : PULL_WAIT;
	text_printf(error, "line %" PRIu64 ": " QUOTE_NOT_CLOSED, cells->shape.line);
	return PULL_ERROR;
}

bool
sheet_has_sections(const struct sheet *sheet)
{
	return sheet != NULL && sheet->layout.has_sections;
}

void
sheet_free(struct sheet *sheet)
{
	if (sheet == NULL)
		return;
	survey_free(&sheet->survey);
	if (sheet->has_layout)
		cells_free(&sheet->cells);
	text_free(&sheet->queue);
	text_free(&sheet->refusal);
	free(sheet);
}
