#include "harness/search/audit/audited_upstreams.hpp"

#include <gmock/gmock.h>

#include "harness/scenario/load.hpp"

namespace brownout {
namespace {

using testing::ElementsAre;

TEST(AuditedUpstreams, AHostOfAKnownApiGetsItsRoutes) {
  const Scenario scenario = load_scenario({"audit", upstreams_text({}, {"api.openai.com", "shop.test"})}, {});
  EXPECT_THAT(scenario.world->mocks.routes,
              testing::Contains(testing::Field(&RouteSpec::name, "api_openai_com.chat")));
  EXPECT_THAT(scenario.world->mocks.routes,
              testing::Contains(testing::Field(&RouteSpec::name, "shop_test.any")));
}

TEST(AuditedUpstreams, AStarBecomesTheHostsThatWereReached) {
  const AuditTarget target{.hosts = {"*"}};
  EXPECT_THAT(hosts_to_try(target.hosts),
              testing::IsSupersetOf({"*", "api.openai.com", "api.anthropic.com"}));
  EXPECT_THAT(hosts_to_audit(target, {"a.test", "not a name"}), ElementsAre("a.test", "*"));
  EXPECT_THAT(hosts_to_audit(target, {"api.openai.com"}), ElementsAre("api.openai.com", "*"));
}

}  // namespace
}  // namespace brownout
