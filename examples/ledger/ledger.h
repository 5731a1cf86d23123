// A toy ledger: enough calls, loops and live values for an optimizer to move variables around.
#pragma once

struct account {
  const char *owner;
  long cents;
  int overdrafts;
};

struct transfer {
  int from;
  int to;
  long cents;
};

long fee_for(long cents, int overdrafts);
long interest_on(long cents, int basis_points, int days);
void audit(const char *event, long cents);

long settle(struct account *accounts, const struct transfer *transfers, int count);
long close_month(struct account *accounts, int count, int basis_points, int days);
