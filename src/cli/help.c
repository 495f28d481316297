/* --help. */
#include "cli/table.h"

enum { WIDTH = 100, INDENT = 30 };

/* Prints `text` from column `indent`, folded; the line so far has `used` characters. */
static void fold(FILE *out, int used, int indent, const char *text) {
    if (used >= indent && used > 0) {
        fputc('\n', out);
        used = 0;
    }
    while (*text) {
        int length = (int)strlen(text);
        if (length > WIDTH - indent)
            for (length = WIDTH - indent; length > 1 && text[length] != ' '; length--)
                continue;
        fprintf(out, "%*s%.*s\n", indent - used, "", length, text);
        text += length + (text[length] == ' ');
        used = 0;
    }
}

void print_help(FILE *out, command_id id) {
    if (id == CMD_COUNT) {
        fprintf(out, "cgdist: %s\n\nusage: cgdist COMMAND [OPERANDS] [OPTIONS]\n\n", program_summary);
        for (const command_entry *c = commands; c < commands + CMD_COUNT; c++)
            fold(out, fprintf(out, "  %s %s", c->name, c->operands), INDENT, c->summary);
        fputc('\n', out);
        fold(out, 0, 0, naming_summary);
        fprintf(out,
                "cgdist COMMAND --help gives a command's options.\n\nexample:\n  mpirun -np 4 %s\n\nexit status:\n",
                commands[CMD_JACOBI].example);
        for (int code = 0; code < CG_COUNT(exit_meanings); code++)
            fprintf(out, "  %d  %s\n", code, exit_meanings[code]);
        return;
    }
    const command_entry *c = &commands[id];
    fprintf(out, "usage: cgdist %s %s%s[OPTIONS]\n\n", c->name, c->operands, *c->operands ? " " : "");
    fold(out, 0, 0, c->summary);
    fputc('\n', out);
    for (const option_entry *o = options; o < options + OPT_COUNT; o++) {
        if (!takes(id, (option_id)(o - options)))
            continue;
        int used = o->letter ? fprintf(out, "  -%c, ", o->letter) : fprintf(out, "  ");
        fold(out, used + fprintf(out, "--%s %s", o->name, o->value ? o->value : ""), INDENT, o->help);
    }
    fprintf(out, "\nexample:\n  %s\n", c->example);
}
