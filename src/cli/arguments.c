#include "cli/arguments.h"

#include <ctype.h>

enum { LONGEST_WORD = 40 };

/* Edits from one word to another, where case, and - against _, do not count, and a prefix is nearly a match. */
static int distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    int row[LONGEST_WORD + 1];
    if (a_length >= 3 && b_length >= 3 && strncmp(a, b, a_length < b_length ? a_length : b_length) == 0)
        return 1;
    for (size_t j = 0; j <= b_length; j++)
        row[j] = (int)j;
    for (size_t i = 0; i < a_length && i < LONGEST_WORD; i++) {
        int diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            const bool same = tolower((unsigned char)a[i]) == b[j] || (a[i] == '_' && b[j] == '-');
            const int best = (int)cg_min(diagonal + !same, cg_min(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[b_length];
}

int find_word(arguments *args, const char *what, const char *word, const char *words) {
    const char *nearest = words;
    int least = INT32_MAX, place = 0;
    for (const char *at = words; *at; place++) {
        const size_t length = strcspn(at, "|");
        if (strlen(word) == length && strncmp(word, at, length) == 0)
            return place;
        const int edits = distance(word, strlen(word), at, length);
        if (edits < least) {
            least = edits;
            nearest = at;
        }
        at += length + (at[length] == '|');
    }
    cg_fail(&args->error, "unknown %s '%s'; did you mean %.*s? The choices are %s", what, word,
            (int)strcspn(nearest, "|"), nearest, words);
    return -1;
}

static bool find_command(arguments *args, const char *word) {
    char names[256] = "";
    for (int c = 0; c < CMD_COUNT; c++)
        cg_append(names, sizeof names, "%s%s", c ? "|" : "", commands[c].name);
    const int found = find_word(args, "command", word, names);
    args->command = found < 0 ? CMD_COUNT : (command_id)found;
    return found >= 0;
}

static int find_option(arguments *args, const char *word) {
    const bool is_long = word[1] == '-';
    const char *name = word + 1 + is_long, *command = args->command < CMD_COUNT ? commands[args->command].name : "";
    const size_t length = strcspn(name, "=");
    int nearest = OPT_HELP, least = INT32_MAX;
    bool elsewhere = false;
    for (int o = 0; o < OPT_COUNT; o++) {
        const bool applies = args->command == CMD_COUNT ? o >= OPT_HELP : takes(args->command, (option_id)o);
        const bool matches = is_long ? strlen(options[o].name) == length && strncmp(name, options[o].name, length) == 0
                                     : length == 1 && *name == options[o].letter;
        if (matches && applies)
            return o;
        elsewhere |= matches;
        const int edits = distance(name, length, options[o].name, strlen(options[o].name));
        if (applies && edits < least) {
            least = edits;
            nearest = o;
        }
    }
    const int shown = (int)length + 1 + is_long;
    if (args->command == CMD_COUNT)
        cg_fail(&args->error, "the command comes before %.*s; see cgdist --help", shown, word);
    else if (elsewhere)
        cg_fail(&args->error, "%.*s does not apply to %s; did you mean --%s? See cgdist %s --help", shown, word,
                command, options[nearest].name, command);
    else
        cg_fail(&args->error, "unknown option %.*s; did you mean --%s? See cgdist %s --help", shown, word,
                options[nearest].name, command);
    return -1;
}

/* Gives how many words after this one it used. */
static int take_option(arguments *args, const char *word, const char *next) {
    const int o = find_option(args, word);
    if (o < 0)
        return 0;
    const char *attached = strchr(word, '='), *value = attached ? attached + 1 : options[o].value ? next : "";
    if (attached && !options[o].value)
        cg_fail(&args->error, "--%s takes no value", options[o].name);
    else if (options[o].value && (!value || !*value || (!attached && strncmp(value, "--", 2) == 0)))
        cg_fail(&args->error, "--%s needs a value: %s", options[o].name, options[o].value);
    else if (args->uses[o] == MOST_USES)
        cg_fail(&args->error, "there are more than %d --%s options", MOST_USES, options[o].name);
    else if (accumulates((option_id)o))
        args->every[o][args->uses[o]++] = value;
    args->value[o] = value;
    return options[o].value && !attached;
}

bool parse_arguments(int argc, char *const *argv, arguments *args) {
    *args = (arguments){.command = CMD_COUNT};
    bool only_operands = false;
    cg_number number;
    for (int i = 1; i < argc && cg_ok(&args->error); i++) {
        const char *word = argv[i];
        if (!only_operands && strcmp(word, "--") == 0)
            only_operands = true;
        else if (!only_operands && word[0] == '-' && word[1] && !cg_parse_number(word, &number))
            i += take_option(args, word, i + 1 < argc ? argv[i + 1] : NULL);
        else if (args->command == CMD_COUNT && strcmp(word, "help") == 0)
            args->value[OPT_HELP] = "";
        else if (args->command == CMD_COUNT)
            find_command(args, word);
        else if (args->operand_count < commands[args->command].most)
            args->operands[args->operand_count++] = word;
        else
            cg_fail(&args->error, "'%s' is one operand too many; usage: cgdist %s %s [OPTIONS]", word,
                    commands[args->command].name, commands[args->command].operands);
    }
    if (args->value[OPT_HELP] || args->value[OPT_VERSION])
        return cg_ok(&args->error);
    if (args->command == CMD_COUNT)
        return cg_fail(&args->error, "no command was given; see cgdist --help");
    const command_entry *c = &commands[args->command];
    if (args->operand_count < c->least)
        cg_fail(&args->error, "%s needs %s, as in: %s", c->name, c->operands, c->example);
    return cg_ok(&args->error);
}

bool bad_value(arguments *args, option_id option, const char *wanted) {
    return cg_fail(&args->error, "--%s needs %s, not '%s'", options[option].name, wanted, args->value[option]);
}

int choice_of(arguments *args, option_id option, int otherwise) {
    char what[LONGEST_WORD];
    cg_format(what, sizeof what, "--%s", options[option].name);
    const int found = args->value[option] ? find_word(args, what, args->value[option], options[option].value) : -1;
    return found < 0 ? otherwise : found;
}

int64_t integer_of(arguments *args, option_id option, int64_t least, int64_t most, int64_t otherwise) {
    int64_t value = otherwise;
    if (!args->value[option] || (cg_parse_integer(args->value[option], &value) && value >= least && value <= most))
        return value;
    cg_text wanted;
    cg_format(wanted.text, sizeof wanted.text, "a whole number from %lld to %lld", (long long)least, (long long)most);
    bad_value(args, option, wanted.text);
    return otherwise;
}

double real_of(arguments *args, option_id option, double otherwise) {
    cg_number number = {.real = otherwise};
    if (!args->value[option] ||
        (cg_parse_number(args->value[option], &number) && isfinite(number.real) && number.real >= 0))
        return number.real;
    bad_value(args, option, "a finite number that is not negative");
    return otherwise;
}

int spacings_of(arguments *args, double spacing[3]) {
    const int count = args->value[OPT_SPACING] ? cg_parse_reals(args->value[OPT_SPACING], spacing, 3) : 1;
    if (count < 0)
        bad_value(args, OPT_SPACING, "one to three positive numbers with commas between");
    return count;
}

double rtol_of(arguments *args) {
    const double rtol = real_of(args, OPT_RTOL, 0);
    if (args->value[OPT_RTOL] && rtol == 0)
        bad_value(args, OPT_RTOL, "a positive number");
    return rtol;
}

int64_t iterations_of(arguments *args, option_id option) {
    return integer_of(args, option, 0, INT64_C(1000000000000000), -1);
}

/* Moves past an axis number, and gives it or -1. */
static int take_axis(const char **text) {
    int axis = -1;
    for (int digits = 0; digits < 2 && isdigit((unsigned char)**text); digits++)
        axis = 10 * (axis < 0 ? 0 : axis) + *(*text)++ - '0';
    return axis;
}

static bool take_word(const char **text, const char *word) {
    const bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

bool parse_bc(const char *text, cgdist_bc *bc) {
    *bc = (cgdist_bc){.axis = take_axis(&text), .sides = CGDIST_LOW | CGDIST_HIGH};
    if (bc->axis == CGDIST_ALL_AXES && !take_word(&text, "all"))
        return false;
    if (bc->axis != CGDIST_ALL_AXES)
        bc->sides = take_word(&text, "lo") ? CGDIST_LOW : take_word(&text, "hi") ? CGDIST_HIGH : bc->sides;
    double pair[2];
    if (take_word(&text, "=robin:")) {
        if (cg_parse_reals(text, pair, 2) != 2)
            return false;
        *bc = (cgdist_bc){bc->axis, bc->sides, CGDIST_BC_ROBIN, pair[1], pair[0]};
        return true;
    }
    bc->kind = take_word(&text, "=dirichlet:")  ? CGDIST_BC_DIRICHLET_VALUE
               : take_word(&text, "=neumann:")  ? CGDIST_BC_NEUMANN
               : strcmp(text, "=periodic") == 0 ? CGDIST_BC_PERIODIC
                                                : CGDIST_BC_DIRICHLET;
    if (bc->kind == CGDIST_BC_DIRICHLET || bc->kind == CGDIST_BC_PERIODIC)
        return bc->kind == CGDIST_BC_PERIODIC || strcmp(text, "=dirichlet") == 0;
    return cg_parse_reals(text, &bc->value, 1) == 1;
}

bool parse_slice(const char *text, int *axis, int64_t *index) {
    *axis = take_axis(&text);
    return *axis >= 0 && take_word(&text, "=") && cg_parse_integer(text, index) && *index >= 0;
}
