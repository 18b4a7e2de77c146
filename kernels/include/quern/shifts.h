/* Shifts as a GPU does them. The backend rewrites `a >> n` as `a << quern::shift >> n`, which needs no
 * knowledge of where the operands begin and end. */
#pragma once

#include "threads.h"

#include <type_traits>

namespace quern
{

struct Shift {
};
constexpr Shift shift;

template <class Integer> struct Shifted {
    static constexpr unsigned width = 8 * sizeof(Integer);
    Integer value;

    QUERN_INLINE constexpr Integer operator<<(unsigned count) const
    {
        return count < width ? value << count : 0;
    }
    QUERN_INLINE constexpr Integer operator>>(unsigned count) const
    {
        return count < width ? value >> count : value >> (width - 1) >> 1;
    }
};

template <class Value, class = std::enable_if_t<std::is_scalar_v<Value>>>
QUERN_INLINE constexpr Shifted<decltype(+Value())> operator<<(Value value, Shift)
{
    return {+value};
}

/* Streams and the like go on as they are. */
template <class Object, class = std::enable_if_t<std::is_class_v<std::remove_reference_t<Object>>>>
QUERN_INLINE constexpr Object &&operator<<(Object &&object, Shift)
{
    return static_cast<Object &&>(object);
}

} // namespace quern
