/* Runs one kernel. A lane runs until it ends or stops at a rendezvous; a wavefront, until none of its lanes can go on
 * without another wavefront. */
#include "internal.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
namespace {

constexpr int narrow_width = 32, max_width = 64, max_idle_turns = 100000;

enum class Stop { none, spin, narrow_shuffle, wide_shuffle, vote, barrier, end };

struct Lane {
    Fiber *fiber;
    Stop stop;
    int source;
    uint64_t offered, received;
};

struct Publication {
    const void *address;
    unsigned thread;
};

struct Wavefront {
    unsigned first_thread;
    int live;
    bool is_at_barrier;
    Lane lanes[max_width];
    std::vector<Publication> published; /* since the last rendezvous */
};

struct SharedVariable {
    const void *key;
    std::unique_ptr<char[]> memory;
};

struct Workgroup {
    unsigned index, wavefront_count, live;
    size_t shared_bytes;
    std::vector<SharedVariable> shared;
    Wavefront wavefronts[max_threads / narrow_width];
};

Workgroup residents[2];
Workgroup *workgroup;
Wavefront *wavefront;
Lane *lane;
int width, idle_turns;

/* The same on every run, so that a failure can be repeated. */
unsigned random_below(unsigned limit) {
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return unsigned(state >> 33) % limit;
}

[[noreturn]] void die_in_kernel(const char *cause) {
    char message[256];
    std::snprintf(message, sizeof message, "%s (workgroup %u of %u, thread %u of %u, width %d)", cause, blockIdx.x,
                  gridDim.x, threadIdx.x, blockDim.x, width);
    die(message);
}

uint64_t stop_at(Stop stop, uint64_t offered) {
    lane->stop = stop;
    lane->offered = offered;
    lane->fiber->suspend();
    return lane->received;
}

void run_lanes(const std::function<void()> &thread) {
    const unsigned order = random_below(unsigned(width));
    for (unsigned turn = 0; turn < unsigned(width); turn++) {
        lane = &wavefront->lanes[turn ^ order];
        if (lane->stop != Stop::none && lane->stop != Stop::spin) continue;
        threadIdx.x = wavefront->first_thread + (turn ^ order);
        if (!lane->fiber) lane->fiber = Fiber::start(&thread);
        if (!lane->fiber->resume()) continue;
        lane->stop = Stop::end;
        wavefront->live--;
        workgroup->live--;
        idle_turns = 0;
    }
}

/* Whether there are live lanes in the range, and all have stopped at `stop`. */
bool all_at(Stop stop, int first, int count) {
    bool found = false;
    for (const Lane *each = wavefront->lanes + first; each < wavefront->lanes + first + count; each++) {
        if (each->stop == stop) found = true;
        else if (each->stop != Stop::end) return false;
    }
    return found;
}

/* Completes the rendezvous, if the range of lanes is ready for it. */
bool meet(Stop stop, int first, int count) {
    if (!all_at(stop, first, count)) return false;
    Lane *lanes = wavefront->lanes;
    uint64_t votes = 0;
    for (int i = first; stop == Stop::vote && i < first + count; i++)
        if (lanes[i].stop == stop) votes |= lanes[i].offered << i;
    for (int i = first; i < first + count; i++) {
        if (lanes[i].stop != stop) continue;
        const Lane &source = lanes[lanes[i].source];
        if (stop != Stop::vote && source.stop == Stop::end) die_in_kernel("a shuffle reads a lane that has returned");
        lanes[i].received = stop == Stop::vote ? votes : source.offered;
        lanes[i].stop = Stop::none;
    }
    wavefront->published.clear();
    return true;
}

bool is_spinning() {
    return std::any_of(wavefront->lanes, wavefront->lanes + width, [](Lane &each) { return each.stop == Stop::spin; });
}

void run_wavefront(const std::function<void()> &thread) {
    for (bool met = true; met;) {
        run_lanes(thread);
        if (wavefront->live == 0) return;
        met = meet(Stop::narrow_shuffle, 0, narrow_width);
        if (width > narrow_width) met |= meet(Stop::narrow_shuffle, narrow_width, narrow_width);
        met = met || meet(Stop::vote, 0, width) || meet(Stop::wide_shuffle, 0, width);
    }
    wavefront->is_at_barrier = all_at(Stop::barrier, 0, width);
    if (!wavefront->is_at_barrier && !is_spinning())
        die_in_kernel("divergence: the lanes of a wavefront wait at different votes, shuffles or barriers");
}

void pass_barrier() {
    for (unsigned w = 0; w < workgroup->wavefront_count; w++) {
        Wavefront &each = workgroup->wavefronts[w];
        if (!each.is_at_barrier) continue;
        each.is_at_barrier = false;
        each.published.clear();
        for (int i = 0; i < width; i++)
            if (each.lanes[i].stop == Stop::barrier) each.lanes[i].stop = Stop::none;
    }
}

/* Gives each wavefront one turn. */
void run_workgroup(const std::function<void()> &thread) {
    blockIdx.x = workgroup->index;
    const unsigned count = workgroup->wavefront_count, first = random_below(count);
    bool all_at_barrier = true;
    for (unsigned turn = 0; turn < count; turn++) {
        wavefront = &workgroup->wavefronts[(first + turn) % count];
        if (wavefront->live > 0 && !wavefront->is_at_barrier) run_wavefront(thread);
        if (wavefront->live > 0 && !wavefront->is_at_barrier) all_at_barrier = false;
    }
    if (all_at_barrier) pass_barrier();
    else if (++idle_turns > max_idle_turns) die_in_kernel("deadlock: threads spin, and nothing is being published");
}

void begin_workgroup(Workgroup &group, unsigned index) {
    group.index = index;
    group.live = blockDim.x;
    group.wavefront_count = (blockDim.x + unsigned(width) - 1) / unsigned(width);
    group.shared_bytes = 0;
    group.shared.clear();
    for (unsigned w = 0; w < group.wavefront_count; w++) {
        Wavefront &each = group.wavefronts[w];
        each.first_thread = w * unsigned(width);
        each.live = std::min(width, int(blockDim.x - each.first_thread));
        each.published.clear();
        for (int i = 0; i < width; i++) each.lanes[i] = {nullptr, i < each.live ? Stop::none : Stop::end, 0, 0, 0};
    }
}

} // namespace

void run_kernel(unsigned blocks, unsigned threads, const std::function<void()> &thread) {
    width = wavefront_width();
    gridDim.x = blocks;
    blockDim.x = threads;
    const unsigned rotation = random_below(blocks);
    for (unsigned waiting = blocks; waiting > 0 || residents[0].live > 0 || residents[1].live > 0;) {
        workgroup = &residents[random_below(2)];
        if (workgroup->live == 0 && waiting > 0) begin_workgroup(*workgroup, (--waiting + rotation) % blocks);
        if (workgroup->live > 0) run_workgroup(thread);
    }
}

uint64_t ballot(bool condition) { return stop_at(Stop::vote, condition); }

uint32_t shuffle(uint32_t word, int from, int group) {
    if (group < 1 || group > width || (group & (group - 1)) != 0)
        die_in_kernel("a shuffle's group is not a power of two within the wavefront");
    lane->source = (int(lane - wavefront->lanes) & -group) | (from & (group - 1));
    return uint32_t(stop_at(group > narrow_width ? Stop::wide_shuffle : Stop::narrow_shuffle, word));
}

void yield() { stop_at(Stop::spin, 0); }

void will_publish(const void *address) {
    idle_turns = 0;
    wavefront->published.push_back({address, threadIdx.x});
}

/* AMD's lanes move in step, so the publishing lane might never have got that far while this one spins. */
void will_poll(const void *address) {
    for (const Publication &publication : wavefront->published)
        if (publication.address == address && publication.thread != threadIdx.x)
            die_in_kernel("a lane polls a word that another lane of its wavefront publishes, with no barrier between");
}

void *shared_memory(const void *key, size_t bytes) {
    for (const SharedVariable &variable : workgroup->shared)
        if (variable.key == key) return variable.memory.get();
    workgroup->shared_bytes += bytes;
    if (workgroup->shared_bytes > max_shared_bytes) die_in_kernel("a workgroup uses more than 48 KiB of shared memory");
    workgroup->shared.push_back({key, std::make_unique<char[]>(bytes)});
    poison(workgroup->shared.back().memory.get(), bytes);
    return workgroup->shared.back().memory.get();
}

} // namespace emulator

void __syncthreads() { emulator::stop_at(emulator::Stop::barrier, 0); } // NOLINT(bugprone-reserved-identifier)
