/* What the parse_*.c files share. Every fault is QN_INVALID_JOB unless said otherwise, and points within
 * the value that the function was given. */
#pragma once

#include "job/parse.h"

typedef struct {
    QnArena *arena;
    QnJob *job;
    const QnUploads *uploads;
    const QnReferences *references;
    bool is_function;
    const char *spool_folder;
    GHashTable *names; /* text to QnName */
    GArray *variables; /* of QnVariable, by slot */
    uint32_t n_params; /* the first variables */
    uint32_t n_terms;
    uint32_t depth; /* of the loops around the step being read */
    uint16_t loop_variables[QN_MAX_NESTING];
} QnParser;

#define qn_invalid(error, ...) qn_fail(error, QN_INVALID_JOB, __VA_ARGS__)
#define QN_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* json_object_foreach, for objects that we only read. */
#define qn_json_each(object, key, value)                                                                     \
    for (void *iter_ = json_object_iter((json_t *)(object));                                                 \
         iter_ && ((key) = json_object_iter_key(iter_), (value) = json_object_iter_value(iter_));            \
         iter_ = json_object_iter_next((json_t *)(object), iter_))

/* parse_json.c: by its mark, or by how ASCII looks in it. */
bool qn_text_is_utf16(QnBytes text);

/* parse_field.c: single values. Those that take a `key` read that member of `object`, and leave their
 * result alone if it is missing or null. */
const json_t *qn_member(const json_t *object, const char *key);
bool qn_expect(const json_t *value, json_type type, const char *what, GError **error);
bool qn_expect_keys(const json_t *object, const char *what, const char *const *keys, GError **error);
bool qn_unknown(const char *what, const char *word, const char *const *known, GError **error);
bool qn_read_text(QnParser *parser, const json_t *object, const char *key, const char **text, GError **error);
bool qn_read_flag(const json_t *object, const char *key, bool *flag, GError **error);
bool qn_read_choice(const json_t *object, const char *key, const char *const *words, int *index,
                    GError **error);
bool qn_read_expr(QnParser *parser, const json_t *object, const char *key, QnExpr *expr, GError **error);
bool qn_parse_expr(QnParser *parser, const json_t *value, QnExpr *expr, GError **error);
bool qn_parse_value(QnParser *parser, const json_t *value, QnValue *result, GError **error);
/* A list of up to `limit` expressions, or one on its own. */
bool qn_parse_exprs(QnParser *parser, const json_t *value, uint32_t limit, QnExpr *exprs, uint32_t *count,
                    GError **error);
bool qn_parse_buffer_name(QnParser *parser, const json_t *value, uint16_t *slot, GError **error);
bool qn_parse_buffer_names(QnParser *parser, const json_t *value, QnSlots *slots, GError **error);
/* Each term takes some fifty bytes for as long as the job lasts, however briefly it was written. */
bool qn_count_terms(QnParser *parser, uint32_t count, GError **error);
bool qn_is_identifier(const char *text, size_t length);
/* Adds a name to the job's one namespace. Returns the arena's copy of it, or NULL. */
const char *qn_declare(QnParser *parser, const char *name, QnName meaning, GError **error);
bool qn_declare_variable(QnParser *parser, const char *name, uint16_t *slot, GError **error);

/* parse_program.c */
/* Both, given the whole job. One in CUDA has no digest until qn_list_source_names. */
bool qn_parse_programs(QnParser *parser, const json_t *json, GError **error);
/* Reads the name of a kernel or a symbol. */
bool qn_read_source_name(QnParser *parser, const json_t *object, const char *key, const char **name,
                         GError **error);
/* Completes a CUDA program with the `kernels` and `symbols` that the job's steps name. */
void qn_list_source_names(QnParser *parser);
/* parse_option.c */
bool qn_parse_compiler_settings(QnParser *parser, const json_t *json, QnProgram *program, GError **error);
/* Normalises a path within the program. Returns the arena's copy of it, or NULL. */
const char *qn_parse_path(QnParser *parser, const char *path, GError **error);
/* parse_names.c: `params` and `buffers`, given the whole job. */
bool qn_parse_names(QnParser *parser, const json_t *json, GError **error);
/* Clears an error that only means that a sketch does not know enough yet. */
bool qn_sketch_tolerates(const QnParser *parser, GError **error);
/* parse_buffer.c. `prepare` parses an expression, and works out the params and shapes that it needs in
 * `scope`. Faults in evaluating one keep the codes of qn_expr_eval. */
typedef struct {
    bool (*prepare)(void *context, const json_t *value, QnExpr *expr, GError **error);
    void *context;
    const QnScope *scope;
} QnEvaluator;
/* All but `fill` and `random`. They follow once every shape is known, so that they may use their own. */
bool qn_parse_buffer(QnParser *parser, const json_t *json, const QnEvaluator *evaluator, QnBuffer *buffer,
                     GError **error);
bool qn_parse_buffer_values(QnParser *parser, const json_t *json, const QnEvaluator *evaluator,
                            QnBuffer *buffer, GError **error);
/* Where a function and its call both give a shape, it is an object with these keys, and they must agree. */
#define QN_FUNCTION_SHAPE "(function)"
#define QN_CALL_SHAPE "(call)"
/* parse_reference.c */
const QnReference *qn_find_reference(const QnParser *parser, const char *buffer);
/* Only that it is well formed, given the whole job. */
bool qn_check_after(const QnParser *parser, const json_t *json, GError **error);
/* The job's `save`, given the whole job. */
bool qn_parse_saves(QnParser *parser, const json_t *json, GError **error);
/* verify.c: the job's `verify`, given the whole job, once its results are known. */
bool qn_parse_verify(QnParser *parser, const json_t *json, GError **error);
/* writes.c: makes read-only what the steps cannot write, and refuses plain writes to what is. */
bool qn_settle_read_only(QnJob *job, GError **error);
/* parse_step.c: the `steps` of a job or a loop, given its object. */
bool qn_parse_steps(QnParser *parser, const json_t *owner, QnSteps *steps, GError **error);
/* parse_split.c: the first comes between a job's names and its steps, and the second after all the rest. */
bool qn_parse_split(QnParser *parser, const json_t *owner, GError **error);
bool qn_check_split(const QnJob *job, GError **error);
/* parse_kernel.c */
bool qn_parse_kernel_step(QnParser *parser, const json_t *json, QnStep *step, GError **error);
bool qn_parse_host_step(QnParser *parser, const json_t *json, QnStep *step, GError **error);
/* parse_blas.c */
bool qn_parse_blas_step(QnParser *parser, const json_t *json, QnStep *step, GError **error);
