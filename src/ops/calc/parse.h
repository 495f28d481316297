/* From the text of an expression to its terms. This knows no arrays and no types, and is pure. */
#ifndef CG_CALC_PARSE_H
#define CG_CALC_PARSE_H

#include "base/calendar.h"
#include "base/expression.h"

enum { CG_NAME_BYTES = 128 };

/* What the text has beyond the kernel's operations. */
enum { CG_OP_AND = CG_OPS, CG_OP_OR, CG_OP_NOT, CG_OP_IS_NAN, CG_OP_PLUS };

typedef struct {
    int op; /* a cg_op, or one of those */
    int operand[3];
    int input; /* among the references */
    cg_number number;
    bool real; /* the number was written with a point or an exponent */
    int at;
} cg_term_of_text;

/* A name that the text does not assign itself: `name`, or `name[dimension.part]`. */
typedef struct {
    char name[CG_NAME_BYTES], dimension[CG_NAME_BYTES]; /* the second is empty without a look-up */
    cg_part part;
    int at;
} cg_reference;

typedef struct {
    const char *text;                    /* borrowed */
    bool ours;                           /* the user did not write it, so messages give no columns */
    cg_term_of_text term[CG_MOST_NODES]; /* each after its operands */
    cg_reference reference[CGDIST_MAX_INPUTS];
    struct {
        char name[CG_NAME_BYTES];
        int term, at;
    } statement[CGDIST_MAX_OPERATIONS];
    int terms, references, statements;
} cg_syntax;

/* `syntax` starts as zeros. */
bool cg_parse_expression(const char *text, cg_syntax *syntax, cg_error *error);

/* Whether an expression can refer to an input by this name. */
bool cg_is_input_name(const char *name);

/* Records an error that points at a byte of the text, and gives false. */
bool cg_fail_at(const cg_syntax *syntax, int at, cg_error *error, const char *format, ...) CG_PRINTF(4, 5);

/* The name or operator that starts at a byte of the text. */
cg_text cg_word_at(const cg_syntax *syntax, int at);

#endif
