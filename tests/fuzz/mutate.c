/* Most changes to the bytes of JSON only break its syntax, which jansson refuses before our code has run. So
 * for parsers that take it, most mutations change one value, or graft on a member of an earlier input. */
#include "entry.h"

#include <jansson.h>

enum { MAX_MEMBERS = 4096, MAX_TEXT_BYTES = 256 };

static const char extremes[] =
    "[0, 1, -1, 2, 3, 17, 255, 65536, 2147483648, 4294967296, 1152921504606846976, 9223372036854775807,"
    " -9223372036854775808, \"18446744073709551615\", 0.5, -0.0, 1e308, \"NaN\", true, null, \"\", [], {},"
    " [0], [[]], [1, 2], [4294967296, 4294967296], \"bool\", \"float16\", \"float64\", \"complex64\"]";

/* A value in its list or object. */
typedef struct {
    json_t *parent, *value;
    const char *key;
    size_t index;
} Place;

static void list_places(json_t *parent, GArray *places)
{
    Place place = {.parent = parent};
    json_array_foreach (parent, place.index, place.value)
        list_places(place.value, g_array_append_val(places, place));
    json_object_foreach (parent, place.key, place.value)
        list_places(place.value, g_array_append_val(places, place));
}

static size_t below(GRand *random, size_t limit)
{
    return g_rand_int(random) % limit;
}

static json_t *pick(GRand *random, const json_t *list)
{
    return json_deep_copy(json_array_get(list, below(random, json_array_size(list))));
}

/* Notes the place, and gives one that was noted, as [key, value]. */
static json_t *trade(GRand *random, const Place *place)
{
    static json_t *members;
    members = members ? members : json_array();
    if (json_array_size(members) == MAX_MEMBERS)
        json_array_remove(members, below(random, MAX_MEMBERS));
    json_array_append_new(members,
                          json_pack("[so]", place->key ? place->key : "", json_deep_copy(place->value)));
    return pick(random, members);
}

static json_t *mutate_text(const json_t *text)
{
    char bytes[MAX_TEXT_BYTES + 1] = {0};
    g_strlcpy(bytes, json_string_value(text), sizeof bytes);
    bytes[LLVMFuzzerMutate((uint8_t *)bytes, strlen(bytes), MAX_TEXT_BYTES)] = '\0';
    return json_string(bytes);
}

/* Takes over the value. NULL removes what is there. */
static void put(const Place *place, json_t *value)
{
    if (place->key && value)
        json_object_set_new(place->parent, place->key, value);
    else if (place->key)
        json_object_del(place->parent, place->key);
    else if (value)
        json_array_set_new(place->parent, place->index, value);
    else
        json_array_remove(place->parent, place->index);
}

static void change(GRand *random, const Place *place, const Place *other)
{
    json_auto_t *member = trade(random, other), *list = json_loads(extremes, 0, NULL);
    json_t *value = json_array_get(member, 1);
    switch (below(random, 6)) {
    case 0:
        put(place, NULL);
        break;
    case 1:
        put(place, json_deep_copy(below(random, 2) ? other->value : value));
        break;
    case 2:
        if (place->key)
            json_object_set(place->parent, json_string_value(json_array_get(member, 0)), value);
        else
            json_array_insert(place->parent, place->index, value);
        break;
    case 3:
        put(place, pick(random, list));
        break;
    default:
        put(place, json_is_string(place->value) ? mutate_text(place->value) : pick(random, list));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    bool is_by_value = size > 1 && qn_fuzz_parser(*data)->takes_json && seed % 8;
    char *text = (char *)data + 1;
    json_auto_t *json = is_by_value ? json_loadb(text, size - 1, 0, NULL) : NULL;
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(Place));
    list_places(json, places);
    if (places->len == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const Place *place = &g_array_index(places, Place, below(random, places->len));
    change(random, place, &g_array_index(places, Place, below(random, places->len)));
    return MIN(1 + json_dumpb(json, text, max_size - 1, JSON_COMPACT), max_size);
}
