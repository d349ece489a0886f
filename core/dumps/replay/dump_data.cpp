#include "core/dumps/replay/dump_data.h"

#include "core/dumps/match/dump_inputs.h"
#include "core/dumps/replay/dumped_sample.h"
#include "core/samples/inputs.h"

namespace quantscope::dumps {

DumpData data_in_dump(const SteppedModel& model, std::span<const InputSpec> inputs,
                      const Dump& dump, const DumpAlignment& alignment) {
  const auto load = [&model, inputs, &dump, &alignment](size_t index) {
    const DumpSample& dumped = dump.samples[index];
    Sample sample{.name = dumped.name.empty() ? "the dump's input" : dumped.name};
    DumpedSample device(model, alignment, dumped);
    for (size_t step = 0; step < model.size() && model[step].is_input(); ++step) {
      const StepFile& file = alignment.files[step].value();
      Shape shape = alignment.shapes[step];
      const DumpTensor* tensor = device.dumped(step);
      if (tensor &&
          (tensor->shape != file.dumped->shape || tensor->elements != file.dumped->elements)) {
        for (const Shape& other : input_shapes(*find_input(inputs, model[step].tensor), *tensor)) {
          if (reading_for(file.reading, *tensor, other)) shape = other;
        }
      }
      sample.inputs[model[step].tensor] = device.read(step, shape).tensor.values;
    }
    return sample;
  };
  return {.samples = dump.samples.size(), .load = load, .is_from_dump = true};
}

}  // namespace quantscope::dumps
