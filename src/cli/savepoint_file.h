/* A savepoint as a file. This is a stored format, which every later release must read:
 *
 *     {"lockstep_savepoint": 1, "job": "...", "created_at": "...", "offsets": [as in the history's `state`]} */
#ifndef LOCKSTEP_CLI_SAVEPOINT_FILE_H
#define LOCKSTEP_CLI_SAVEPOINT_FILE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/record.h"

/* To stdout when `path` is NULL. An existing file is refused. */
bool savepoint_file_write(const char *path, const char *job_name, const struct positions *offsets, struct error *err);

/* "-" is stdin. Warns if the file is another job's. */
bool savepoint_file_read(const char *path, const char *job_name, struct positions *offsets, struct error *err);

#endif
