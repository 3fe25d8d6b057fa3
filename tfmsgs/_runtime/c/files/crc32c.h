/* CRC-32C (Castagnoli). Knows nothing of Python. */
#ifndef TFMSGS_CRC32C_H
#define TFMSGS_CRC32C_H

#include "../wire/compiler.h"

PRIVATE_BEGIN

/* Fill the tables and look at the CPU. Call it before the first checksum. */
void crc32c_prepare(void);

/* Return the checksum of some bytes, going on from that of the bytes before them (0 for none). */
uint32_t crc32c_extend(uint32_t crc, const uint8_t *p, size_t size);

PRIVATE_END

#endif
