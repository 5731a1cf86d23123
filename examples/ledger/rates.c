#include "ledger.h"

long fee_for(long cents, int overdrafts) {
  long fee = 25 + cents / 400;
  for (int strike = 0; strike < overdrafts; strike++) {
    audit("surcharge", fee);
    fee += fee / 2;
  }
  return fee;
}

long interest_on(long cents, int basis_points, int days) {
  long earned = 0;
  for (int day = 0; day < days; day++) {
    long today = (cents + earned) * basis_points / 3650000;
    if (today > 1000)
      audit("large interest", today);
    earned += today;
  }
  return earned;
}
