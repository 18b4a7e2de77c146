/* Cooperative groups within a block, with their reductions, scans and copies. */
#pragma once

#include "cuda_runtime.h"

namespace cooperative_groups
{

/* Either some lanes of one warp, or a run of whole warps. */
class thread_group
{
  public:
    unsigned size() const
    {
        return size_;
    }
    unsigned num_threads() const
    {
        return size_;
    }
    unsigned thread_rank() const
    {
        return rank_;
    }
    unsigned meta_group_rank() const
    {
        return meta_rank_;
    }
    unsigned meta_group_size() const
    {
        return meta_size_;
    }

    void sync() const
    {
        if (lanes_)
            __syncwarp(lanes_);
        else
            quern::wait(is_block_ ? QN_WAIT_BARRIER : QN_WAIT_TILE, is_block_ ? 0 : size_);
    }

    /* The tile of `size` threads, a power of two, that this thread is in. */
    thread_group tile_(unsigned size) const
    {
        thread_group tile = {size, rank_ % size, 0, rank_ / size, (size_ + size - 1) / size};
        if (lanes_) {
            for (unsigned rank = rank_ - tile.rank_; rank < size_ && rank / size == rank_ / size; rank++)
                tile.lanes_ |= 1U << lane_of(rank);
            tile.size_ = __popc(tile.lanes_);
        } else if (size <= warpSize)
            tile.lanes_ = ~0U >> (warpSize - size) << (quern::lane() & -size);
        return tile;
    }

  protected:
    thread_group(unsigned size, unsigned rank, unsigned lanes, unsigned meta_rank = 0, unsigned meta_size = 1)
        : size_(size), rank_(rank), lanes_(lanes), meta_rank_(meta_rank), meta_size_(meta_size)
    {
    }

    unsigned lane_of(unsigned rank) const
    {
        unsigned first = __builtin_ctz(lanes_), lanes = lanes_;
        if (((lanes >> first) & ((lanes >> first) + 1)) == 0)
            return first + rank;
        for (; rank > 0; rank--)
            lanes &= lanes - 1;
        return __builtin_ctz(lanes);
    }

    unsigned size_, rank_, lanes_, meta_rank_, meta_size_;
    bool is_block_ = false;
};

class thread_block : public thread_group
{
  public:
    thread_block() : thread_group(size(), thread_rank(), 0)
    {
        is_block_ = true;
    }
    static void sync()
    {
        quern::barrier("", 0);
    }
    static unsigned size()
    {
        return blockDim.x * blockDim.y * blockDim.z;
    }
    static unsigned num_threads()
    {
        return size();
    }
    static unsigned thread_rank()
    {
        return quern::rank_in_block();
    }
    static dim3 group_index()
    {
        return blockIdx;
    }
    static dim3 thread_index()
    {
        return threadIdx;
    }
    static dim3 group_dim()
    {
        return blockDim;
    }
    static dim3 dim_threads()
    {
        return blockDim;
    }
};

class grid_group
{
  public:
    static void sync()
    {
        quern_unsupported_grid_wide_sync();
    }
    static bool is_valid()
    {
        return false;
    }
    static unsigned long long num_blocks()
    {
        return 1ULL * gridDim.x * gridDim.y * gridDim.z;
    }
    static unsigned long long block_rank()
    {
        return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static unsigned long long size()
    {
        return num_blocks() * thread_block::size();
    }
    static unsigned long long num_threads()
    {
        return size();
    }
    static unsigned long long thread_rank()
    {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static dim3 block_index()
    {
        return blockIdx;
    }
    static dim3 dim_blocks()
    {
        return gridDim;
    }
    static dim3 group_dim()
    {
        return gridDim;
    }
};

/* A group whose threads can exchange values. */
class coalesced_group : public thread_group
{
  public:
    explicit coalesced_group(const thread_group &group) : thread_group(group)
    {
    }
    explicit coalesced_group(unsigned lanes)
        : thread_group(__popc(lanes), __popc(lanes & ((1U << quern::lane()) - 1)), lanes)
    {
    }

    template <class Value> Value shfl(Value value, unsigned source) const
    {
        source %= size_;
        for (size_t done = 0; done < sizeof value; done += sizeof(uint64_t)) {
            uint64_t word = 0;
            size_t size = sizeof value - done < sizeof word ? sizeof value - done : sizeof word;
            __builtin_memcpy(&word, (char *)&value + done, size);
            word = lanes_ ? quern::shuffle(lanes_, word, lane_of(source)) : offer(word)[source];
            __builtin_memcpy((char *)&value + done, &word, size);
        }
        return value;
    }

    template <class Value> Value shfl_up(Value value, unsigned delta) const
    {
        return shfl(value, rank_ < delta ? rank_ : rank_ - delta);
    }
    template <class Value> Value shfl_down(Value value, unsigned delta) const
    {
        return shfl(value, rank_ + delta < size_ ? rank_ + delta : rank_);
    }
    template <class Value> Value shfl_xor(Value value, unsigned flip) const
    {
        return shfl(value, (rank_ ^ flip) < size_ ? rank_ ^ flip : rank_);
    }

    unsigned ballot(int predicate) const
    {
        return by_rank(__ballot_sync(lanes_, predicate));
    }
    int all(int predicate) const
    {
        return !any(!predicate);
    }
    int any(int predicate) const
    {
        return reduce_(predicate != 0, [](bool a, bool b) { return a || b; });
    }
    template <class Value> unsigned match_any(Value value) const
    {
        return by_rank(__match_any_sync(lanes_, value));
    }
    template <class Value> unsigned match_all(Value value, int &are_alike) const
    {
        return by_rank(__match_all_sync(lanes_, value, &are_alike));
    }

    template <class Label> coalesced_group partition_(Label label) const
    {
        return coalesced_group(__match_any_sync(lanes_, label));
    }

    template <class Value, class Combine> Value scan_(Value value, Combine combine) const
    {
        for (unsigned delta = 1; delta < size_; delta *= 2) {
            Value before = shfl_up(value, delta);
            if (rank_ >= delta)
                value = combine(before, value);
        }
        return value;
    }

    template <class Value, class Combine> Value reduce_(Value value, Combine combine) const
    {
        if constexpr (sizeof value <= sizeof(uint64_t))
            if (lanes_)
                return quern::reduce_lanes(lanes_, value, combine);
        return shfl(scan_(value, combine), size_ - 1);
    }

  private:
    /* In a tile of several warps: gives what each of its threads offered. */
    const uint64_t *offer(uint64_t word) const
    {
        quern_fiber->value = word;
        return quern::this_block()->values + quern::wait(QN_WAIT_TILE, size_)->rank - rank_;
    }

    unsigned by_rank(unsigned lanes) const
    {
        unsigned ranks = 0;
        for (unsigned rest = lanes_, rank = 0; rest; rest &= rest - 1, rank++)
            ranks |= (lanes >> __builtin_ctz(rest) & 1) << rank;
        return ranks;
    }
};

template <unsigned Size, class Parent = void> class thread_block_tile : public coalesced_group
{
    static_assert(Size > 0 && Size <= QN_MAX_BLOCK_THREADS && (Size & (Size - 1)) == 0,
                  "a tile's size is a power of two, up to 1024");

  public:
    explicit thread_block_tile(const thread_group &group) : coalesced_group(group)
    {
    }
    template <class Other>
    thread_block_tile(const thread_block_tile<Size, Other> &tile) : coalesced_group(tile)
    {
    }
    static constexpr unsigned size()
    {
        return Size;
    }
    static constexpr unsigned num_threads()
    {
        return Size;
    }
};

/* Tiles need no scratch memory here. */
template <unsigned MaxThreads = QN_MAX_BLOCK_THREADS> struct block_tile_memory {
};

inline thread_block this_thread_block()
{
    return {};
}
template <unsigned MaxThreads> inline thread_block this_thread_block(block_tile_memory<MaxThreads> &)
{
    return {};
}
inline grid_group this_grid()
{
    return {};
}
inline coalesced_group coalesced_threads(unsigned line = __builtin_LINE())
{
    return coalesced_group(__activemask(line));
}

template <unsigned Size, class Parent>
inline thread_block_tile<Size, Parent> tiled_partition(const Parent &parent)
{
    return thread_block_tile<Size, Parent>(parent.tile_(Size));
}

inline thread_group tiled_partition(const thread_group &parent, unsigned size)
{
    return parent.tile_(size);
}
inline coalesced_group tiled_partition(const coalesced_group &parent, unsigned size)
{
    return coalesced_group(parent.tile_(size));
}
inline thread_block_tile<1> this_thread()
{
    return tiled_partition<1>(this_thread_block());
}
template <class Label> inline coalesced_group labeled_partition(const coalesced_group &parent, Label label)
{
    return parent.partition_(label);
}
inline coalesced_group binary_partition(const coalesced_group &parent, bool side)
{
    return parent.partition_(side);
}

template <class Group> inline void sync(const Group &group)
{
    group.sync();
}
template <class Group> inline void synchronize(const Group &group)
{
    group.sync();
}
template <class Group> inline auto thread_rank(const Group &group)
{
    return group.thread_rank();
}
template <class Group> inline auto group_size(const Group &group)
{
    return group.size();
}

#define QUERN_COMBINER(name, combined)                                                                       \
    template <class Value> struct name {                                                                     \
        Value operator()(Value a, Value b) const                                                             \
        {                                                                                                    \
            return combined;                                                                                 \
        }                                                                                                    \
    };

QUERN_COMBINER(plus, a + b)
QUERN_COMBINER(less, b < a ? b : a)
QUERN_COMBINER(greater, a < b ? b : a)
QUERN_COMBINER(bit_and, (a & b))
QUERN_COMBINER(bit_or, a | b)
QUERN_COMBINER(bit_xor, a ^ b)

template <class Value, class Combine>
inline Value reduce(const coalesced_group &group, Value value, Combine combine)
{
    return group.reduce_(value, combine);
}

template <class Value, class Combine = plus<Value>>
inline Value inclusive_scan(const coalesced_group &group, Value value, Combine combine = {})
{
    return group.scan_(value, combine);
}

template <class Value, class Combine = plus<Value>>
inline Value exclusive_scan(const coalesced_group &group, Value value, Combine combine = {})
{
    Value before = group.shfl_up(group.scan_(value, combine), 1);
    return group.thread_rank() == 0 ? Value{} : before;
}

/* Each thread copies its share at once, so that waiting is only a matter of meeting. */
template <class Group>
inline void memcpy_async(const Group &group, void *to, const void *from, size_t size_bytes)
{
    size_t start = size_bytes * group.thread_rank() / group.size(),
           end = size_bytes * (group.thread_rank() + 1) / group.size();
    __builtin_memcpy((char *)to + start, (const char *)from + start, end - start);
}

template <class Group, class Value>
inline void memcpy_async(const Group &group, Value *to, size_t to_count, const Value *from, size_t from_count)
{
    memcpy_async(group, to, from, sizeof(Value) * (to_count < from_count ? to_count : from_count));
}

template <class Group> inline void wait(const Group &group)
{
    group.sync();
}
template <unsigned Stages, class Group> inline void wait_prior(const Group &group)
{
    group.sync();
}

} // namespace cooperative_groups
