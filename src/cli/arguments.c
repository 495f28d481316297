#include "cli/arguments.h"

#include <ctype.h>
#include <unistd.h>

enum { LONGEST_WORD = 40, FAR = INT32_MAX };

static bool same_letter(char given, char known) {
    return tolower((unsigned char)given) == tolower((unsigned char)known) || (given == '_' && known == '-');
}

/* Edits from a word to a known one, or FAR where they are too many for a slip. Case, and - against _, do not count; a
 * swap of neighbours is one edit, and so is being a prefix. */
static int distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    const size_t shorter = a_length < b_length ? a_length : b_length;
    int edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    if (shorter >= 3 && strncmp(a, b, shorter) == 0)
        return 1;
    if (a_length > LONGEST_WORD || b_length > LONGEST_WORD)
        return FAR;
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            int64_t best = (int64_t)(i + j);
            if (i > 0 && j > 0)
                best = cg_min(edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]),
                              cg_min(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = cg_min(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (int)best;
        }
    return edits[a_length][b_length] <= (shorter >= 2) + (shorter >= 6) ? edits[a_length][b_length] : FAR;
}

int find_word(arguments *args, const char *what, const char *word, const char *words) {
    cg_text lead = {"the"};
    int least = FAR, place = 0;
    for (const char *at = words; *at; place++) {
        const size_t length = strcspn(at, "|");
        if (strlen(word) == length && strncmp(word, at, length) == 0)
            return place;
        at += length + (at[length] == '|');
    }
    for (const char *at = words; *at;) {
        const size_t length = strcspn(at, "|");
        const int edits = distance(word, strlen(word), at, length);
        if (edits < least) {
            least = edits;
            cg_format(lead.text, sizeof lead.text, "did you mean %.*s? The", (int)length, at);
        }
        at += length + (at[length] == '|');
    }
    cg_fail(&args->error, "unknown %s '%s'; %s choices are %s", what, word, lead.text, words);
    return -1;
}

static bool find_command(arguments *args, const char *word) {
    for (args->command = 0; args->command < CMD_COUNT; args->command++)
        if (strcmp(word, commands[args->command].name) == 0)
            return true;
    char names[256] = "";
    for (int c = 0; c < CMD_COUNT; c++)
        cg_append(names, sizeof names, "%s%s", c ? "|" : "", commands[c].name);
    return find_word(args, "command", word, names) >= 0;
}

static bool applies(const arguments *args, int option) {
    return args->command == CMD_COUNT ? option >= OPT_HELP : takes(args->command, (option_id)option);
}

static int find_option(arguments *args, const char *word) {
    const bool is_long = word[1] == '-';
    const char *name = word + 1 + is_long, *command = args->command < CMD_COUNT ? commands[args->command].name : "";
    const size_t length = strcspn(name, "=");
    cg_text lead = {"see"};
    int least = FAR;
    bool elsewhere = false;
    for (int o = 0; o < OPT_COUNT; o++) {
        const bool matches = is_long ? strlen(options[o].name) == length && strncmp(name, options[o].name, length) == 0
                                     : length == 1 && *name == options[o].letter;
        if (matches && applies(args, o))
            return o;
        elsewhere |= matches;
    }
    for (int o = 0; o < OPT_COUNT; o++) {
        const int edits = distance(name, length, options[o].name, strlen(options[o].name));
        if (applies(args, o) && edits < least) {
            least = edits;
            cg_format(lead.text, sizeof lead.text, "did you mean --%s? See", options[o].name);
        }
    }
    const int shown = (int)length + 1 + is_long;
    if (args->command == CMD_COUNT)
        cg_fail(&args->error, "the command comes before %.*s; see cgdist --help", shown, word);
    else if (elsewhere)
        cg_fail(&args->error, "%.*s does not apply to %s; %s cgdist %s --help", shown, word, command, lead.text,
                command);
    else
        cg_fail(&args->error, "unknown option %.*s; %s cgdist %s --help", shown, word, lead.text, command);
    return -1;
}

/* Whether the word is one or more short options, such as -qO. Only the last may take a value. */
static bool is_short_group(const char *word) {
    if (word[0] != '-' || !word[1])
        return false;
    for (const char *at = word + 1; *at; at++) {
        int o = 0;
        while (o < OPT_COUNT && options[o].letter != *at)
            o++;
        if (o == OPT_COUNT || (options[o].value && at[1]))
            return false;
    }
    return true;
}

/* Gives how many words after this one it used. */
static int take_option(arguments *args, const char *word, const char *next) {
    const int o = find_option(args, word);
    if (o < 0)
        return 0;
    const char *attached = strchr(word, '='), *value = attached ? attached + 1 : options[o].value ? next : "";
    if (attached && !options[o].value)
        cg_fail(&args->error, "--%s takes no value", options[o].name);
    else if (options[o].value && (!value || !*value))
        cg_fail(&args->error, "--%s needs a value: %s", options[o].name, options[o].value);
    else if (options[o].value && !attached && (strncmp(value, "--", 2) == 0 || is_short_group(value)))
        cg_fail(&args->error, "--%s needs a value: %s, but the option %s follows it", options[o].name, options[o].value,
                value);
    else if (args->uses[o] == MOST_USES)
        cg_fail(&args->error, "there are more than %d --%s options", MOST_USES, options[o].name);
    else if (accumulates((option_id)o))
        args->every[o][args->uses[o]++] = value;
    else if (args->value[o] && strcmp(args->value[o], value) != 0)
        args->overridden[o] = args->value[o];
    args->value[o] = value;
    return options[o].value && !attached;
}

static int take_options(arguments *args, const char *word, const char *next) {
    if (!is_short_group(word))
        return take_option(args, word, next);
    int used = 0;
    for (const char *at = word + 1; *at; at++)
        used = take_option(args, (char[]){'-', *at, '\0'}, next);
    return used;
}

/* A negative number is an operand, and so is an expression such as -log(t) where one is due. */
static bool is_option(const arguments *args, const char *word) {
    cg_number number;
    if (word[0] != '-' || !word[1] || cg_parse_number(word, &number))
        return false;
    const bool expression_due =
        args->command < CMD_COUNT && args->operand_count == 0 && strstr(commands[args->command].operands, "EXPR");
    return !expression_due || word[1] == '-' || is_short_group(word) || strncmp(word, "-o=", 3) == 0;
}

/* What the shell may have done to give one more word after `before`, and how to prevent that. */
static cg_text quoting_hint(const char *before, const char *word) {
    cg_text hint = {""};
    size_t head = 0, tail = 0;
    const size_t lengths[2] = {strlen(before), strlen(word)};
    while (before[head] && before[head] == word[head])
        head++;
    while (head + tail < lengths[0] && head + tail < lengths[1] &&
           before[lengths[0] - 1 - tail] == word[lengths[1] - 1 - tail])
        tail++;
    while (head > 0 && isdigit((unsigned char)word[head - 1])) /* the other files may differ in more digits */
        head--;
    while (tail > 0 && isdigit((unsigned char)word[lengths[1] - tail]))
        tail--;
    if (strchr(before, '[') && !strchr(before, ']'))
        cg_format(hint.text, sizeof hint.text, ". Quote a selection, so that the shell keeps it whole");
    else if (strcmp(before, word) != 0 && access(before, F_OK) == 0 && access(word, F_OK) == 0)
        cg_format(hint.text, sizeof hint.text, ". For several files as one array, quote the pattern: '%.*s*%s'",
                  (int)head, word, word + lengths[1] - tail);
    return hint;
}

bool parse_arguments(int argc, char *const *argv, arguments *args) {
    *args = (arguments){.command = CMD_COUNT};
    bool only_operands = false;
    for (int i = 1; i < argc && cg_ok(&args->error); i++) {
        const char *word = argv[i];
        if (!only_operands && strcmp(word, "--") == 0)
            only_operands = true;
        else if (!only_operands && is_option(args, word))
            i += take_options(args, word, i + 1 < argc ? argv[i + 1] : NULL);
        else if (args->command == CMD_COUNT && strcmp(word, "help") == 0)
            args->value[OPT_HELP] = "";
        else if (args->command == CMD_COUNT)
            find_command(args, word);
        else if (args->operand_count < commands[args->command].most)
            args->operands[args->operand_count++] = word;
        else
            cg_fail(&args->error, "'%s' is one operand too many; usage: cgdist %s %s [OPTIONS]%s", word,
                    commands[args->command].name, commands[args->command].operands,
                    quoting_hint(argv[i - 1], word).text);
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

static bool take_word(const char **text, const char *word) {
    const bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

bool parse_bc_kind(const char *text, cgdist_bc *bc) {
    *bc = (cgdist_bc){CGDIST_ALL_AXES, CGDIST_LOW | CGDIST_HIGH};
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
