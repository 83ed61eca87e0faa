/* The program: parses the command line, runs the command, and makes sure that its output arrived. */
#include <signal.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/frame/command.h"
#include "cli/frame/help.h"
#include "plan/job_file.h"

static bool dispatch(struct invocation *call, struct error *err) {
    if (call->wants_version) {
        buffer_append_text(&call->out, "lockstep " LOCKSTEP_VERSION);
    } else if (call->wants_help) {
        help_write(&call->out, call->command, call->path);
    } else if (call->command->run != NULL) {
        return command_prepare(call, call->command->needs, err) && call->command->run(call, err);
    } else {
        help_write(&call->out, call->command, call->path);
        fputs(buffer_text(&call->out), stderr);
        buffer_release(&call->out);
        call->exit_code = EXIT_SETUP;
    }
    return true;
}

/* A mistake in a script shows its line and a caret, which a line of the log has no room for. */
static void report(const struct invocation *call, const struct error *err) {
    if (call->job != NULL || call->argument_count == 0 || !job_file_is_script(call->arguments[0])) {
        log_error("%s", err->message);
        return;
    }
    struct buffer text = {0};
    text_append_printable_lines(&text, slice_of(err->message));
    fprintf(stderr, "%s\n", buffer_text(&text));
    buffer_release(&text);
}

int main(int argc, char **argv) {
    /* A peer that closes its socket must give an error to handle, not end the process. */
    signal(SIGPIPE, SIG_IGN);
    memory_explain_aborts();

    struct invocation call;
    struct error err = {0};
    bool is_done = invocation_parse(argc, argv, &call, &err) && dispatch(&call, &err);
    command_print(&call);
    int exit_code = call.exit_code;
    if (!is_done) {
        report(&call, &err);
        exit_code = err.kind == ERROR_NONE ? EXIT_INTERNAL : error_exit_code(&err);
    }
    invocation_release(&call);
    return command_finish_output(exit_code);
}
