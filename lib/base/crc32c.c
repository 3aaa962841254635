/* Eight bytes at a time where the processor has an instruction for it, and else four bits. */
#include "base/crc32c.h"

#include <string.h>

#define SHIFTED(crc) ((crc) >> 1 ^ ((crc)&1 ? 0x82f63b78U : 0))
#define ENTRY(bits) SHIFTED(SHIFTED(SHIFTED(SHIFTED(bits##U))))

static uint32_t add_bytes(uint32_t crc, const uint8_t *data, size_t size) {
    static const uint32_t table[] = {
        ENTRY(0), ENTRY(1), ENTRY(2),  ENTRY(3),  ENTRY(4),  ENTRY(5),  ENTRY(6),  ENTRY(7),
        ENTRY(8), ENTRY(9), ENTRY(10), ENTRY(11), ENTRY(12), ENTRY(13), ENTRY(14), ENTRY(15)};
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return crc;
}

uint32_t shl_crc32c_plain(const void *data, size_t size) {
    return ~add_bytes(UINT32_MAX, data, size);
}

#ifdef __x86_64__
#include <nmmintrin.h>
#define HAS_INSTRUCTION __builtin_cpu_supports("sse4.2")
#define TARGET "sse4.2"
#define ADD_WORD _mm_crc32_u64
#elif defined(__aarch64__)
#include <sys/auxv.h>
#define HAS_INSTRUCTION (getauxval(AT_HWCAP) & HWCAP_CRC32)
#ifdef __clang__
#define TARGET "crc"
#define ADD_WORD __builtin_arm_crc32cd
#else
#define TARGET "+crc"
#define ADD_WORD __builtin_aarch64_crc32cx
#endif
#endif

#ifdef TARGET
__attribute__((target(TARGET))) static uint32_t by_instruction(const uint8_t *data, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (uint64_t word; size >= sizeof word; data += sizeof word, size -= sizeof word) {
        memcpy(&word, data, sizeof word);
        crc = (uint32_t)ADD_WORD(crc, word);
    }
    return ~add_bytes(crc, data, size);
}

uint32_t shl_crc32c(const void *data, size_t size) {
    return HAS_INSTRUCTION ? by_instruction(data, size) : shl_crc32c_plain(data, size);
}
#else
uint32_t shl_crc32c(const void *data, size_t size) {
    return shl_crc32c_plain(data, size);
}
#endif
