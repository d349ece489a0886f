#include "core/report/deployed_sections.h"

#include <gmock/gmock.h>

namespace quantscope::report::outline {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(DeploymentWarnings, TellASlowerModelWhereItsTimeGoes) {
  Analysis analysis;
  analysis.deployed = {.reference_ms = 4,
                       .candidate_ms = 4.1,
                       .float_nodes = {"stem"},
                       .time_by_operator = {{"Conv", 1, 0.75}, {"QuantizeLinear", 9, 0.25}}};
  EXPECT_THAT(deployment_warnings(analysis), IsEmpty());
  analysis.deployed->candidate_ms = 6;
  EXPECT_THAT(deployment_warnings(analysis),
              ElementsAre(AllOf(HasSubstr("1.50 times"), HasSubstr("Conv (75"),
                                HasSubstr("1 product got a float kernel"))));
}

TEST(DeploymentWarnings, TellOfAccuracyThatTheKernelsLose) {
  Analysis analysis;
  analysis.deployed = {.standard_db = 30, .deployed_db = 28};
  EXPECT_THAT(deployment_warnings(analysis), IsEmpty());
  analysis.deployed->deployed_db = 12;
  EXPECT_THAT(deployment_warnings(analysis),
              ElementsAre(HasSubstr("30.0 dB as the ONNX standard defines it, but only 12.0 dB")));
}

}  // namespace
}  // namespace quantscope::report::outline
