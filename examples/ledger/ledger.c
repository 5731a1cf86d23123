#include "ledger.h"

static long withdraw(struct account *account, long cents) {
  long fee = fee_for(cents, account->overdrafts);
  long left = account->cents - cents - fee;
  if (left < 0) {
    audit(account->owner, left);
    account->overdrafts++;
  }
  account->cents = left;
  return fee;
}

long settle(struct account *accounts, const struct transfer *transfers, int count) {
  long fees = 0;
  long largest = 0;
  for (int i = 0; i < count; i++) {
    long cents = transfers[i].cents;
    struct account *payee = &accounts[transfers[i].to];
    fees += withdraw(&accounts[transfers[i].from], cents);
    payee->cents += cents;
    if (cents > largest)
      largest = cents;
  }
  audit("largest transfer", largest);
  return fees;
}

long close_month(struct account *accounts, int count, int basis_points, int days) {
  long paid = 0;
  long charged = 0;
  for (int i = 0; i < count; i++) {
    long balance = accounts[i].cents;
    if (balance < 0) {
      charged += withdraw(&accounts[i], interest_on(-balance, 4 * basis_points, days));
      continue;
    }
    long earned = interest_on(balance, basis_points, days);
    audit(accounts[i].owner, earned);
    accounts[i].cents = balance + earned;
    paid += earned;
  }
  audit("charged", charged);
  return paid - charged;
}
