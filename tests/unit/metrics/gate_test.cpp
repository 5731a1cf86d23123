// The gate's verdicts. Every function has 100 bytes, and the code is the same, so bytes count.
#include "metrics/compare/gate.h"
#include "tests/unit/metrics/written_functions.h"

#include <gmock/gmock.h>

namespace dwarfcov {
namespace {

using namespace written;
using Response = v1::CompareResponse;
using testing::ElementsAre;
using testing::HasSubstr;

class Gate : public testing::Test {
protected:
  /// The base has the variables f:x and g:y, each covering 80 bytes.
  llvm::Expected<Response> judge(uint64_t x_bytes, uint64_t y_bytes) {
    auto report = [](uint64_t x, uint64_t y) {
      return run_of({Function("f").covering("x", 2, x), Function("g").covering("y", 2, y)}, "code");
    };
    RunReport before = report(80, 80), after = report(x_bytes, y_bytes);
    auto no_text = [](const std::string &) { return std::vector<uint32_t>(); };
    return compare_and_judge({base, "stock", before, no_text}, {head, "stock", after, no_text},
                             request);
  }

  Response::Verdict verdict(uint64_t x_bytes, uint64_t y_bytes) {
    return llvm::cantFail(judge(x_bytes, y_bytes)).verdict();
  }

  v1::Run base, head;
  v1::CompareRequest request;
};

TEST_F(Gate, WithoutALimitNothingIsGated) { EXPECT_EQ(verdict(0, 0), Response::VERDICT_NOT_GATED); }

TEST_F(Gate, ADropOfExactlyTheLimitPasses) {
  request.set_max_drop(5); // 10 of 200 bytes.
  EXPECT_EQ(verdict(70, 80), Response::VERDICT_PASSED);
  EXPECT_THAT(llvm::cantFail(judge(69, 80)).reasons(),
              ElementsAre("Matched variables lost 5.50 points; the limit is 5.00."));
}

TEST_F(Gate, AGainOffsetsALossExceptUnderTheLimitForEachFunction) {
  request.set_max_drop(0);
  EXPECT_EQ(verdict(60, 100), Response::VERDICT_PASSED);
  request.set_max_function_drop(19);
  EXPECT_THAT(llvm::cantFail(judge(60, 100)).reasons(),
              ElementsAre("Function f (a.c:1) lost 20.00 points; the limit is 19.00."));
}

TEST_F(Gate, AFunctionThatLostEverythingFailsUnlessTheLimitIs100) {
  request.set_max_drop(99);
  EXPECT_THAT(llvm::cantFail(judge(0, 80)).reasons(), ElementsAre(HasSubstr("lost everything")));
  request.set_max_drop(100);
  EXPECT_EQ(verdict(0, 80), Response::VERDICT_PASSED);
}

TEST_F(Gate, APartialRunNeverPassesButCanRegress) {
  request.set_max_drop(1);
  base.set_state(v1::Run::STATE_PARTIAL);
  EXPECT_EQ(verdict(80, 80), Response::VERDICT_PARTIAL);
  EXPECT_EQ(verdict(40, 80), Response::VERDICT_REGRESSED);
}

TEST_F(Gate, APathThatMatchesNothingIsAnErrorAndNotAPass) {
  request.add_include("a.c");
  request.add_include("typo");
  EXPECT_THAT(llvm::toString(judge(0, 0).takeError()), HasSubstr("'typo' matches no file"));
}

} // namespace
} // namespace dwarfcov
