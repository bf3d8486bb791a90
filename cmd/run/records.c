#include "run/records.h"

void
records_open(struct records *records, const struct options *o, struct template *template,
    const struct lists *lists)
{
	results_open(&records->results, o, template, lists);
	results_table_open(&records->table, o, template, lists);
	record_file_open(&records->json, "--json", o->output.json, o, template, lists);
}

void
records_open_none(struct records *records, const struct options *o, struct template *template)
{
	*records = (struct records){ .results.root = -1, .results.claims.file.fd = -1 };
	record_file_open(&records->table.file, NULL, NULL, o, template, NULL);
	record_file_open(&records->json, NULL, NULL, o, template, NULL);
}

void
records_start(struct records *records, struct joblog *log)
{
	records->log = log;
	results_start(&records->results, log);
	results_table_start(&records->table, log);
	record_file_start(
	    &records->json, log, SIDECAR_JSON_UNDO, log->options->output.resume == RESUME_NOT);
}

/* A job that a resume will run again gets no row in the table, just as it gets no files. */
struct job_records
records_add(struct records *records, struct job *job)
{
	struct job_records added = { 0 };

	if (job->kept != NULL)
		return added;
	if (records->log->path == NULL || !is_unfinished(&job->result))
		added.in[0] = results_table_add(&records->table, job);
	if (records->table.file.outlet.error == 0 || is_unfinished(&job->result))
		added.in[1] = json_add(&records->json, job);
	return added;
}

int
records_error(const struct records *records)
{
	int error = records->table.file.outlet.error;

	return error != 0 ? error : records->json.outlet.error;
}

void
records_reopen(struct records *records, const struct job_records *added)
{
	record_file_reopen(&records->table.file, &added->in[0]);
	record_file_reopen(&records->json, &added->in[1]);
}

void
records_withdraw(struct records *records, const struct job_records *added)
{
	record_file_withdraw(&records->table.file, &added->in[0]);
	record_file_withdraw(&records->json, &added->in[1]);
}

void
records_flush(struct records *records)
{
	outlet_flush(&records->table.file.outlet);
	outlet_flush(&records->json.outlet);
	outlet_flush(&records->log->outlet);
}

struct outlet *
records_awaiting_reader(struct records *records)
{
	struct outlet *const all[] = { &records->table.file.outlet, &records->json.outlet,
		&records->log->outlet };

	for (size_t i = 0; i < LENGTH(all); i++)
		if (all[i]->queue.size > 0)
			return all[i];
	return NULL;
}

uint64_t
records_written(const struct records *records)
{
	return records->table.file.outlet.written + records->json.outlet.written +
	    records->log->outlet.written;
}

int
records_tidy(struct records *records)
{
	struct joblog *log = records->log;

	if (!records->table.file.outlet.is_file || !records->results.is_resumed ||
	    records_error(records) != 0 || log->outlet.error != 0)
		return 0;
	joblog_read_again(log);
	if (log->history->replaced.count == 0)
		return 0;
	return results_table_drop_replaced(&records->table, log->history);
}

void
records_end(struct records *records)
{
	sidecar_close(&records->results.claims.file, false);
	sidecar_close(&records->table.file.pending, false);
	sidecar_close(&records->json.pending, false);
}
