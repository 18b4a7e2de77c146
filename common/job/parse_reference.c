/* What ties a job to stored arrays: the buffers that refer to them, and its saves. */
#include "job/parser.h"

#include <string.h>

enum { MAX_STORED_NAME_BYTES = 128, MAX_AFTER = 100000 };

const char *const qn_reference_keys[QN_N_REFERENCE_KINDS] = {"dataset", "url", "job"};

QnReferences qn_job_list_references(const json_t *json, QnArena *arena)
{
    const json_t *buffers = json_object_get(json, "buffers"), *buffer;
    const char *name;
    QnReferences references = {0};
    qn_json_each (buffers, name, buffer) {
        for (QnReferenceKind kind = 0; kind < QN_N_REFERENCE_KINDS; kind++) {
            const char *target = json_string_value(json_object_get(buffer, qn_reference_keys[kind]));
            if (!target || references.count == MIN(json_object_size(buffers), QN_MAX_BUFFERS))
                continue;
            if (!references.items)
                references.items =
                    qn_arena_array(arena, QnReference, MIN(json_object_size(buffers), QN_MAX_BUFFERS));
            references.items[references.count++] = (QnReference){
                .buffer = qn_arena_text(arena, name),
                .kind = kind,
                .target = qn_arena_text(arena, target),
                .output = qn_arena_text(arena, json_string_value(json_object_get(buffer, "output")))};
            break;
        }
    }
    return references;
}

QnTexts qn_job_list_after(const json_t *json, QnArena *arena)
{
    const json_t *after = json_object_get(json, "after");
    if (!after || json_array_size(after) > MAX_AFTER)
        return (QnTexts){0};
    QnTexts ids = {.items = qn_arena_array(arena, const char *, json_array_size(after))};
    while (json_is_string(json_array_get(after, ids.count))) {
        ids.items[ids.count] = qn_arena_text(arena, json_string_value(json_array_get(after, ids.count)));
        ids.count++;
    }
    return ids;
}

bool qn_check_after(const QnParser *parser, const json_t *json, GError **error)
{
    const json_t *after = qn_member(json, "after");
    if (after && parser->is_function)
        return qn_invalid(error, "\"after\" belongs in a call, not in the function") ||
               qn_fail_at(error, "/after");
    if (after && !qn_expect(after, JSON_ARRAY, "a list of jobs' ids", error))
        return qn_fail_at(error, "/after");
    if (json_array_size(after) > MAX_AFTER)
        return qn_invalid(error, "a job may come after %d jobs at most", MAX_AFTER) ||
               qn_fail_at(error, "/after");
    for (size_t i = 0; i < json_array_size(after); i++)
        if (!qn_expect(json_array_get(after, i), JSON_STRING,
                       "a job's id, or \"#0\" for the first of this array", error))
            return qn_fail_at(error, "/after/%zu", i);
    return true;
}

const QnReference *qn_find_reference(const QnParser *parser, const char *buffer)
{
    for (uint32_t i = 0; i < parser->references->count; i++)
        if (g_str_equal(parser->references->items[i].buffer, buffer))
            return &parser->references->items[i];
    return NULL;
}

bool qn_check_stored_name(const char *name, QnCode code, GError **error)
{
    size_t length = strlen(name);
    return (length > 0 && length <= MAX_STORED_NAME_BYTES && name[0] != '.' &&
            strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-") == length) ||
           qn_fail(error, code,
                   "\"%.*s\" cannot be a name: it takes 1 to %d letters, digits, _, - and ., with no . first",
                   MAX_STORED_NAME_BYTES, name, MAX_STORED_NAME_BYTES);
}

static bool parse_save(QnParser *parser, const char *buffer, const json_t *value, GError **error)
{
    QnJob *job = parser->job;
    g_autoptr(json_t) key = json_string(buffer);
    const char *name = json_string_value(value);
    if (!qn_parse_buffer_name(parser, key, &job->saves.slots[job->saves.count], error) ||
        !qn_expect(value, JSON_STRING, "the name of a dataset", error) ||
        !qn_check_stored_name(name, QN_INVALID_JOB, error))
        return false;
    if (g_strv_contains(job->save_names, name))
        return qn_invalid(error, "two buffers are saved as \"%s\"", name);
    job->save_names[job->saves.count++] = qn_arena_text(parser->arena, name);
    return true;
}

bool qn_parse_saves(QnParser *parser, const json_t *json, GError **error)
{
    const json_t *saves = qn_member(json, "save"), *value;
    if (!saves)
        return true;
    if (!qn_expect(saves, JSON_OBJECT, "an object such as {\"buffer\": \"dataset name\"}", error))
        return qn_fail_at(error, "/save");
    parser->job->saves.slots = qn_arena_array(parser->arena, uint16_t, json_object_size(saves));
    parser->job->save_names = qn_arena_array(parser->arena, const char *, json_object_size(saves) + 1);
    const char *buffer;
    qn_json_each (saves, buffer, value)
        if (!parse_save(parser, buffer, value, error))
            return qn_fail_at_key(error, buffer) || qn_fail_at(error, "/save");
    return true;
}
