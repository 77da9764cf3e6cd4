/* A stand-in for RCCL, between processes that run the emulator, through shared memory. It is as strict as the library
 * may be: a send waits for its receive, lengths must match, ranks may not share a GPU, and a rank whose partner has
 * given up hangs until it aborts. SHARD_EMULATOR_CCL_FAULT plants a fault on the rank that sets it. */
#include "side_streams.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <memory>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

namespace {

enum Result { success = 0, unhandled_error = 1, system_error = 2, invalid_usage = 5 };
constexpr int max_ranks = 32;

struct Mailbox {
    std::atomic<bool> full;
    size_t message_bytes;
    std::array<char, 4096> piece;
};

struct Shared {
    std::atomic<int> joined, aborts;
    std::array<size_t, max_ranks> gpus;
    std::array<std::array<Mailbox, max_ranks>, max_ranks> mailboxes; /* by sender and receiver */
};

struct Member {
    std::shared_ptr<Shared> shared;
    int rank = 0;
    std::atomic<bool> aborted{false};
};

struct Message {
    char *memory;
    size_t bytes;
    int peer;
    bool out;
    std::vector<char> data;
    size_t moved;
    bool done;
};

struct Group {
    std::shared_ptr<Member> member;
    void *stream = nullptr;
    std::vector<Message> messages;
};

thread_local Group gathered;

[[noreturn]] void die(const char *message) {
    std::fprintf(stderr, "RCCL stand-in: %s\n", message);
    std::abort();
}

std::string variable(const char *name) {
    const char *value = std::getenv(name);
    return value ? value : "";
}

bool has_fault(const char *name) { return variable("SHARD_EMULATOR_CCL_FAULT") == name; }

/* Ranks that name different hosts have different GPUs. */
size_t current_gpu() { return std::hash<std::string>{}(variable("NCCL_HOSTID")) + emulator_current_gpu(); }

void advance(const Member &member, Message &message) {
    Mailbox &box = member.shared->mailboxes.at(message.out ? member.rank : message.peer)
                       .at(message.out ? message.peer : member.rank);
    if (box.full == message.out) return;
    const size_t length = std::min(message.bytes - message.moved, box.piece.size());
    if (message.out && length == 0) {
        message.done = true;
        return;
    }
    if (message.out) {
        box.message_bytes = message.bytes;
        std::memcpy(box.piece.data(), &message.data[message.moved], length);
    } else {
        if (box.message_bytes != message.bytes) die("a send and its receive differ in length");
        std::memcpy(&message.data[message.moved], box.piece.data(), length);
    }
    message.moved += length;
    message.done = !message.out && message.moved == message.bytes;
    box.full = message.out;
}

/* Returns whether all are done. Messages to or from one peer go in order. */
bool advance_all(Group &group) {
    std::array<std::array<bool, max_ranks>, 2> busy{};
    bool done = true;
    for (Message &message : group.messages) {
        if (!message.done && !std::exchange(busy.at(message.out).at(message.peer), true))
            advance(*group.member, message);
        done &= message.done;
    }
    return done;
}

void travel(Group &group) {
    const std::shared_ptr<Member> member = group.member;
    for (Message &message : group.messages) {
        message.data.assign(message.memory, message.memory + message.bytes);
        message.moved = 0;
        message.done = false;
        if (!message.out) std::memset(message.memory, 0xFF, message.bytes);
    }
    bool stuck = false;
    while (!advance_all(group) && !(stuck = member->shared->aborts > 0)) std::this_thread::yield();
    if (stuck || has_fault("stuck")) emulator_hang_while([member] { return !member->aborted; });
}

void deliver(const Group &group) {
    for (const Message &message : group.messages) {
        if (!message.out && !has_fault("lost-data")) std::memcpy(message.memory, message.data.data(), message.bytes);
        if (message.out && std::memcmp(message.memory, message.data.data(), message.bytes) != 0)
            die("a message was overwritten on its way");
    }
}

using Handle = std::shared_ptr<Member>;

int gather(const void *memory, size_t bytes, int peer, const Handle *handle, void *stream, bool out) {
    if (has_fault("refusal")) return system_error;
    if (bytes == 0) die("a message is empty");
    if (current_gpu() != (*handle)->shared->gpus.at((*handle)->rank)) die("the wrong GPU is current");
    gathered.member = *handle;
    gathered.stream = stream;
    gathered.messages.push_back({static_cast<char *>(const_cast<void *>(memory)), bytes, peer, out, {}, 0, false});
    return success;
}

} // namespace

struct Id {
    std::array<char, 128> name;
};

// NOLINTBEGIN(readability-identifier-naming)
EMULATOR_EXPORT int ncclGetVersion(int *version) { return *version = has_fault("old") ? 21200 : 22105, success; }

EMULATOR_EXPORT const char *ncclGetErrorString(int result) {
    return result == invalid_usage ? "invalid usage" : "unhandled system error";
}

EMULATOR_EXPORT int ncclGetUniqueId(Id *id) {
    const long long now = std::chrono::steady_clock::now().time_since_epoch().count();
    std::snprintf(id->name.data(), id->name.size(), "/shard-test-%d-%lld", getpid(), now);
    return success;
}

EMULATOR_EXPORT int ncclCommInitRank(Handle **out, int ranks, Id id, int rank) {
    if (has_fault("late")) std::this_thread::sleep_for(std::chrono::seconds(1));
    const int file = shm_open(id.name.data(), O_CREAT | O_RDWR, S_IRUSR | S_IWUSR);
    if (ranks > max_ranks || file < 0 || ftruncate(file, sizeof(Shared)) != 0) die("no shared memory");
    void *memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory == MAP_FAILED) die("no shared memory");
    const Handle member = std::make_shared<Member>();
    member->shared = {static_cast<Shared *>(memory), [](Shared *shared) { munmap(shared, sizeof *shared); }};
    member->rank = rank;
    auto &gpus = member->shared->gpus;
    gpus.at(rank) = current_gpu();
    if (++member->shared->joined == ranks) shm_unlink(id.name.data());
    while (member->shared->joined < ranks) std::this_thread::sleep_for(std::chrono::microseconds(100));
    for (int other = 0; other < ranks; other++)
        if (std::count(gpus.begin(), gpus.begin() + ranks, gpus.at(other)) > 1) return invalid_usage;
    *out = new Handle(member);
    return success;
}

EMULATOR_EXPORT int ncclCommDestroy(Handle *handle) { return delete handle, success; }

EMULATOR_EXPORT int ncclCommAbort(Handle *handle) {
    (*handle)->aborted = true;
    (*handle)->shared->aborts++;
    return ncclCommDestroy(handle);
}

EMULATOR_EXPORT int ncclCommGetAsyncError(Handle * /*handle*/, int *result) { return *result = success; }

EMULATOR_EXPORT int ncclGroupStart() { return success; }

EMULATOR_EXPORT int ncclGroupEnd() {
    const auto group = std::make_shared<Group>(std::exchange(gathered, {}));
    if (group->messages.empty()) return success;
    return emulator_queue_messages(
               group->stream, [=] { travel(*group); }, [=] { deliver(*group); })
               ? success
               : unhandled_error;
}

EMULATOR_EXPORT int ncclSend(const void *from, size_t bytes, int /*type*/, int peer, Handle *handle, void *stream) {
    return gather(from, bytes, peer, handle, stream, true);
}

EMULATOR_EXPORT int ncclRecv(void *to, size_t bytes, int /*type*/, int peer, Handle *handle, void *stream) {
    return gather(to, bytes, peer, handle, stream, false);
}
// NOLINTEND(readability-identifier-naming)
