#include "jobs/inspection.h"

#include "jobs/trial.h"

#include <stdlib.h>

/* A CUDA program is compiled for the kernels that a job names, and of the others little more than the names
 * may be known. So it is compiled again with all of those named. If the device cannot have them all, they are
 * tried one by one. It lives in the record's arena. */
typedef struct {
    QnTrial trial;
    const bool *has_hung_up;
    QnInspected done;
    void *context;
    QnArtifact artifact;
    QnTexts names;
    uint32_t n_tried; /* one by one */
} Inspection;

static void try_names(Inspection *inspection, QnTexts names,
                      void (*done)(const QnResult *, const GError *, void *))
{
    QnRecord *record = inspection->trial.record;
    QnJob *job = qn_arena_copy(record->arena, record->job, sizeof *job);
    QnProgram *program = qn_arena_copy(record->arena, job->program, sizeof *program);
    program->kernels = names;
    g_autoptr(GBytes) coded = qn_encode(qn_code_program, program);
    program->digest = qn_digest((QnBytes){g_bytes_get_data(coded, NULL), g_bytes_get_size(coded)});
    job->program = program;
    qn_record_set_job(record, job);
    inspection->trial.done = done;
    qn_trial_start(inspection->trial);
}

/* False, and the end of the inspection, if there is none to read. */
static bool read_artifact(Inspection *inspection, const QnResult *result, const GError *error,
                          QnArtifact *artifact)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(GBytes) coded =
        result ? g_bytes_new_static(result->signatures.data, result->signatures.size) : NULL;
    *artifact = (QnArtifact){0};
    if (coded && !qn_decode(qn_code_artifact, coded, inspection->trial.record->arena, artifact))
        qn_fail(&fault, QN_INTERNAL, "the node sent malformed signatures");
    if (error || fault)
        inspection->done(NULL, error ? error : fault, inspection->context);
    return !error && !fault;
}

static QnSignature *find_signature(const QnArtifact *artifact, const char *name)
{
    for (uint32_t i = 0; i < artifact->n_signatures; i++)
        if (g_str_equal(artifact->signatures[i].name, name))
            return &artifact->signatures[i];
    return NULL;
}

static void adopt(Inspection *inspection, const QnArtifact *artifact, const char *name)
{
    const QnSignature *found = find_signature(artifact, name);
    *find_signature(&inspection->artifact, name) =
        found ? *found : (QnSignature){.name = name, .unusable = "it is declared, but not defined"};
}

static void on_one_tried(const QnResult *result, const GError *error, void *context);

static void try_next(Inspection *inspection)
{
    if (inspection->n_tried == inspection->names.count) {
        inspection->done(&inspection->artifact, NULL, inspection->context);
    } else if (*inspection->has_hung_up) {
        g_autoptr(GError) error = NULL;
        qn_fail(&error, QN_BAD_REQUEST, "the client hung up, or closed its sending half, before the answer");
        inspection->done(NULL, error, inspection->context);
    } else {
        try_names(inspection, (QnTexts){1, inspection->names.items + inspection->n_tried}, on_one_tried);
    }
}

static void on_one_tried(const QnResult *result, const GError *error, void *context)
{
    Inspection *inspection = context;
    const char *name = inspection->names.items[inspection->n_tried++];
    QnArtifact artifact;
    if (error && qn_error_code(error) == QN_UNSUPPORTED)
        find_signature(&inspection->artifact, name)->unusable =
            qn_arena_text(inspection->trial.record->arena, error->message);
    else if (read_artifact(inspection, result, error, &artifact))
        adopt(inspection, &artifact, name);
    else
        return;
    try_next(inspection);
}

static void on_all_tried(const QnResult *result, const GError *error, void *context)
{
    Inspection *inspection = context;
    QnArtifact artifact;
    if (error && qn_error_code(error) == QN_UNSUPPORTED) {
        try_next(inspection);
    } else if (read_artifact(inspection, result, error, &artifact)) {
        for (uint32_t i = 0; i < inspection->names.count; i++)
            adopt(inspection, &artifact, inspection->names.items[i]);
        inspection->artifact.log = artifact.log;
        inspection->done(&inspection->artifact, NULL, inspection->context);
    }
}

static int compare_names(const void *a, const void *b)
{
    return g_strcmp0(*(const char *const *)a, *(const char *const *)b);
}

/* A step gets the first of a name. ISPC has a second, unusable, of each function that it exports. */
static void drop_shadowed(QnArtifact *artifact)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < artifact->n_signatures; i++)
        if (g_hash_table_add(seen, (char *)artifact->signatures[i].name))
            artifact->signatures[n_kept++] = artifact->signatures[i];
    artifact->n_signatures = n_kept;
}

/* Names go into source code. Any but a plain one is of a template's instance, which is described already. */
static void on_listed(const QnResult *result, const GError *error, void *context)
{
    Inspection *inspection = context;
    const QnRecord *record = inspection->trial.record;
    QnArtifact *artifact = &inspection->artifact;
    if (!read_artifact(inspection, result, error, artifact))
        return;
    drop_shadowed(artifact);
    QnTexts *names = &inspection->names;
    names->items = qn_arena_array(record->arena, const char *, artifact->n_signatures);
    for (uint32_t i = 0; record->job->program->language == QN_LANGUAGE_CUDA && i < artifact->n_signatures;
         i++)
        if (g_regex_match_simple("^[\\w\\x80-\\xff:]+\\z", artifact->signatures[i].name, G_REGEX_RAW, 0))
            names->items[names->count++] = artifact->signatures[i].name;
    if (names->count == 0) {
        inspection->done(artifact, NULL, inspection->context);
        return;
    }
    qsort(names->items, names->count, sizeof *names->items, compare_names);
    try_names(inspection, *names, on_all_tried);
}

void qn_inspect(QnCluster *cluster, const QnDispatch *dispatch, QnRecord *record, const bool *has_hung_up,
                QnInspected done, void *context)
{
    Inspection *inspection = qn_arena_array(record->arena, Inspection, 1);
    *inspection = (Inspection){.trial = {cluster, dispatch, record, true, on_listed, inspection},
                               .has_hung_up = has_hung_up,
                               .done = done,
                               .context = context};
    qn_trial_start(inspection->trial);
}
