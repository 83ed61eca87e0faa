/* The part of a URL after "?": options in the spellings of the mysql client, Connector/J and MariaDB's driver. */
#ifndef LOCKSTEP_MYSQL_URL_OPTIONS_H
#define LOCKSTEP_MYSQL_URL_OPTIONS_H

#include "mysql/url.h"

/* Sets every option of `url`, to its default if need be. `where` opens each warning. */
bool url_options_apply(struct url *url, struct slice options, const char *where, struct error *err);

/* A copy with each %XX decoded. Any other percent sign stands for itself, and so does %00. */
const char *url_decode(struct arena *arena, struct slice text);

#endif
