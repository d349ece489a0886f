#include "core/samples/sample_order.h"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <numeric>
#include <thread>

#include "native/platform/threads.h"

namespace quantscope {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::StrEq;
using testing::ThrowsMessage;

constexpr size_t kThreads = 4;
const native::Threads kWorkers(kThreads);

std::vector<size_t> up_to(size_t count) {
  std::vector<size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// `latch::wait` may read the counter inside the C++ library, where ThreadSanitizer cannot see it.
void wait_for(const std::latch& latch) {
  while (!latch.try_wait()) std::this_thread::yield();
}

[[noreturn]] void fail(size_t sample) { throw std::runtime_error(std::to_string(sample)); }

TEST(SampleOrder, LetsSamplesReachEachStepInTheirOrder) {
  constexpr size_t kSamples = 100;
  SampleOrder order;
  std::vector<std::vector<size_t>> arrivals(5);
  std::latch later_ones_started(kThreads - 1);
  order.run(kWorkers, kThreads, kSamples, [&](size_t sample) {
    if (sample == 0) wait_for(later_ones_started);
    if (sample > 0 && sample < kThreads) later_ones_started.count_down();
    for (size_t step = 0; step < arrivals.size(); ++step) {
      order.enter(sample, step);
      std::this_thread::yield();
      arrivals[step].push_back(sample);
    }
  });
  EXPECT_THAT(arrivals, Each(up_to(kSamples)));
}

TEST(SampleOrder, KeepsTheOrderAcrossSamplesThatSkipAStep) {
  SampleOrder order;
  std::vector<size_t> arrivals;
  std::latch last_started(1);
  order.run(kWorkers, kThreads, 3, [&](size_t sample) {
    if (sample == 1) return;
    sample == 0 ? wait_for(last_started) : last_started.count_down();
    order.enter(sample, 7);
    arrivals.push_back(sample);
  });
  EXPECT_THAT(arrivals, ElementsAre(0, 2));
}

TEST(SampleOrder, LetsSamplesBeAtDifferentStepsAtOnce) {
  SampleOrder order;
  std::latch second_at_step_0(1);
  std::vector<size_t> events;
  order.run(kWorkers, kThreads, 2, [&](size_t sample) {
    order.enter(sample, 1 - sample);
    if (sample == 0) wait_for(second_at_step_0);
    events.push_back(sample);
    if (sample == 1) second_at_step_0.count_down();
  });
  EXPECT_THAT(events, ElementsAre(1, 0));
}

TEST(SampleOrder, LetsTheNextSampleIntoAStepThatWasLeft) {
  SampleOrder order;
  std::latch second_entered(1);
  std::vector<size_t> arrivals;
  order.run(kWorkers, kThreads, 2, [&](size_t sample) {
    order.enter(sample, 0);
    arrivals.push_back(sample);
    order.leave(sample);
    sample == 0 ? wait_for(second_entered) : second_entered.count_down();
    order.enter(sample, 1);
    arrivals.push_back(sample);
  });
  EXPECT_THAT(arrivals, ElementsAre(0, 1, 0, 1));
}

TEST(SampleOrder, AwaitsTheEndOfEarlierSamples) {
  SampleOrder order;
  std::vector<size_t> finished;
  order.run(kWorkers, kThreads, 50, [&](size_t sample) {
    order.await_earlier(sample);
    EXPECT_EQ(finished.size(), sample);
    order.enter(sample, 3);
    std::this_thread::yield();
    finished.push_back(sample);
  });
  EXPECT_EQ(finished, up_to(50));
}

TEST(SampleOrder, RethrowsTheEarliestSamplesFailureThoughItComesLast) {
  SampleOrder order;
  std::latch later_one_failed(1);
  std::atomic<size_t> started = 0;
  std::vector<size_t> tallied;
  const auto work = [&](size_t sample) {
    ++started;
    if (sample == 3) later_one_failed.count_down();
    if (sample == 1) wait_for(later_one_failed);
    if (sample == 1 || sample == 3) fail(sample);
    order.enter(sample, 0);
    tallied.push_back(sample);
  };
  EXPECT_THAT([&] { order.run(kWorkers, kThreads, 1000, work); },
              ThrowsMessage<std::runtime_error>(StrEq("1")));
  EXPECT_THAT(tallied, ElementsAre(0));
  EXPECT_LE(started, kThreads + 1);
}

TEST(SampleOrder, NeedsNoThreadsAndCanBeUsedAgain) {
  SampleOrder order;
  for (const size_t samples : {3, 0, 2}) {
    std::vector<size_t> done;
    order.run(CallingThread(), 1, samples, [&](size_t sample) {
      order.enter(sample, 0);
      done.push_back(sample);
    });
    EXPECT_EQ(done, up_to(samples));
  }
}

TEST(RunTogether, GoesOnWithLaterTasksWhileAnEarlyOneTakesLong) {
  std::latch last_done(1);
  std::vector<size_t> done;
  run_together(kWorkers, 2,
               {[&] {
                  wait_for(last_done);
                  done.push_back(0);
                },
                [&] { done.push_back(1); },
                [&] {
                  done.push_back(2);
                  last_done.count_down();
                }});
  EXPECT_THAT(done, ElementsAre(1, 2, 0));
}

TEST(RunTogether, RethrowsTheEarliestTasksFailureAndStartsNoMore) {
  std::latch both_started(2);
  const auto failing = [&](size_t task) {
    return [&both_started, task] {
      both_started.arrive_and_wait();
      fail(task);
    };
  };
  const auto too_late = [] { ADD_FAILURE() << "started after a failure"; };
  EXPECT_THAT([&] { run_together(kWorkers, 2, {failing(0), failing(1), too_late}); },
              ThrowsMessage<std::runtime_error>(StrEq("0")));
}

}  // namespace
}  // namespace quantscope
