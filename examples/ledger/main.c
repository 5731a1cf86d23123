#include "ledger.h"

#include <stdio.h>

void audit(const char *event, long cents) { printf("%-18s %8ld\n", event, cents); }

int main(void) {
  struct account accounts[] = {{"checking", 120000, 0}, {"savings", 9000000, 0}, {"card", 0, 1}};
  const struct transfer transfers[] = {{0, 1, 50000}, {2, 0, 18000}, {1, 2, 4000}};
  long fees = settle(accounts, transfers, 3);
  long interest = close_month(accounts, 3, 425, 30);
  audit("fees", fees);
  audit("net interest", interest);
  return 0;
}
