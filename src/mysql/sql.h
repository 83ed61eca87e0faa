/* sql_append, of mysql/connection.h, for functions that pass on their own arguments. */
#ifndef LOCKSTEP_MYSQL_SQL_H
#define LOCKSTEP_MYSQL_SQL_H

#include "base/buffer.h"

void sql_append_list(struct buffer *sql, const char *format, va_list arguments);

#endif
