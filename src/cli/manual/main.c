/* A program of its own, which the build runs: it prints the manual page. */
#include "cli/table.h"

static void roff(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    for (; *text; text++)
        printf(*text == '-' ? "\\%c" : "%c", *text);
    fputs(after, stdout);
}

int main(void) {
    printf(".TH CGDIST 1 \"\" \"cgdist %s\"\n", CGDIST_VERSION);
    roff(".SH NAME\ncgdist \\- ", program_summary, "\n.SH SYNOPSIS\n.B cgdist\n.I command\n[operands] [options]\n");
    roff(".SH DESCRIPTION\n", naming_summary, "\n.SH COMMANDS\n");
    for (const command_entry *c = commands; c < commands + CMD_COUNT; c++) {
        roff(".TP\n\\fB", c->name, "\\fR ");
        roff("", c->operands, "\n");
        roff("", c->summary, "\n.br\n");
        roff("Example: ", c->example, "\n");
    }
    puts(".SH OPTIONS");
    for (const option_entry *o = options; o < options + OPT_COUNT; o++) {
        printf(o->letter ? ".TP\n\\fB\\-%c\\fR, " : ".TP\n", o->letter);
        roff("\\fB\\-\\-", o->name, "\\fR ");
        roff("\\fI", o->value ? o->value : "", "\\fR\n");
        roff("", o->help, "\n");
        const char *separator = ".br\nFor: ";
        for (int c = 0; o->commands != (1U << CMD_COUNT) - 1 && c < CMD_COUNT; c++)
            if (takes((command_id)c, (option_id)(o - options))) {
                roff(separator, commands[c].name, o->commands >> c == 1 ? "\n" : "");
                separator = ", ";
            }
    }
    puts(".SH EXIT STATUS");
    for (int code = 0; code < CG_COUNT(exit_meanings); code++) {
        printf(".TP\n.B %d\n", code);
        roff("", exit_meanings[code], "\n");
    }
    puts(".SH SEE ALSO\nThe manual in share/doc/cgdist, and\n.BR mpirun (1).");
    return fflush(stdout) != 0 || ferror(stdout);
}
