/* A server's address and login, from a mysql://, mariadb:// or pasted jdbc: URL. Immutable once parsed. */
#ifndef LOCKSTEP_MYSQL_URL_H
#define LOCKSTEP_MYSQL_URL_H

#include "job/job.h"

struct url {
    const char *address;  /* "host:port[,host:port]" or the socket's path: safe to show and to store. */
    const char *database; /* NULL when the URL names none. */
    const char *user;
    enum zero_date_policy zero_dates;
};

/* Warns, through log_rarely, of options that it does not know. Fails with ERROR_SETUP. */
struct url *url_parse(const struct server_settings *settings, struct error *err);
void url_destroy(struct url *url);

#endif
