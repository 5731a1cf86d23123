// Replaces malloc by one that gives every build of a program the same addresses, and that now and
// then overwrites every scratch register and passes the label `stopped`.
//
// An optimizer may remove an allocation. So each size has its own addresses and its own count, and
// the counts are written to the file named by ALLOCATION_COUNTS at exit.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { class_count = 4096, class_shift = 32, header_bytes = 16 };
static char *const heap = (char *)0x100000000000;
static uint64_t counts[class_count], used_bytes[class_count];
static uint64_t stop_every;

// Which allocation the program has stopped in.
volatile uint64_t stop_class, stop_count;

void overwrite_and_stop(void);
__asm__(".text\n.globl overwrite_and_stop, stopped\n.type overwrite_and_stop, @function\n"
        "overwrite_and_stop:\n.cfi_startproc\n"
        ".irp r, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\nmovabs $0x5c5c5c5c5c5c5c5c, %\\r\n.endr\n"
        "stopped: ret\n.cfi_endproc\n.size overwrite_and_stop, . - overwrite_and_stop\n");

static void write_counts(void) {
  stop_every = 0;
  uint64_t final[class_count];
  memcpy(final, counts, sizeof counts);
  FILE *file = fopen(getenv("ALLOCATION_COUNTS"), "w");
  for (int index = 0; index < class_count; index++)
    fprintf(file, "%lu\n", final[index]);
  fclose(file);
}

__attribute__((constructor)) static void start(void) {
  stop_every = strtoul(getenv("STOP_EVERY"), NULL, 10);
  atexit(write_counts);
}

void *malloc(size_t size) {
  uint64_t index = size % class_count;
  char *region = heap + (index << class_shift);
  if (counts[index]++ == 0 &&
      mmap(region, (size_t)1 << class_shift, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != region)
    abort();
  char *block = region + used_bytes[index] + header_bytes;
  used_bytes[index] += header_bytes + (size + 15) / 16 * 16;
  ((size_t *)block)[-1] = size;

  stop_class = index;
  stop_count = counts[index];
  if (stop_every && ((index << 32 | stop_count) * 0x9e3779b97f4a7c15 >> 32) % stop_every == 0)
    overwrite_and_stop();
  return block;
}

void *calloc(size_t count, size_t size) { return malloc(count * size); }

void *realloc(void *old, size_t size) {
  void *block = malloc(size);
  size_t old_size = old ? ((size_t *)old)[-1] : 0;
  return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

void free(void *block) { (void)block; }
