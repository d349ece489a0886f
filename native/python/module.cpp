// The native half of the Python package. Python gives a command's options by their names in the
// options table, and lends the files that it holds in memory. No exception crosses this border: the
// listener's methods raise none, and an error comes back as a value.

#include <nanobind/nanobind.h>

#include <format>
#include <string>
#include <vector>

#include "core/analysis/bundle.h"
#include "core/base/error.h"
#include "core/base/version.h"
#include "core/config/commands.h"
#include "core/encodings/lifting/lift.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/sides/sides.h"
#include "core/tensor/npy.h"
#include "native/cli/commands/local_host.h"
#include "native/cli/commands/run.h"
#include "native/python/bytes.h"
#include "native/python/lent_files.h"

namespace quantscope::native {
namespace {

nb::dict as_npy_files(const TensorMap& tensors) {
  nb::dict files;
  for (const auto& [name, tensor] : tensors) files[to_python(name)] = to_python(write_npy(tensor));
  return files;
}

options::Values values_in(const nb::dict& given) {
  options::Values values;
  for (const auto [name, texts] : given) {
    for (const nb::handle text : texts) values[from_python(name)].push_back(from_python(text));
  }
  return values;
}

class PythonProgress final : public Progress {
 public:
  explicit PythonProgress(nb::handle listener) : listener_(listener) {}

  void report(std::string_view stage, size_t done, size_t total) override {
    const nb::gil_scoped_acquire gil;
    if (!nb::cast<bool>(listener_.attr("report")(to_python(stage), done, total))) throw Cancelled();
  }

 private:
  nb::handle listener_;
};

/// `listener` is a _Listener of _run.py.
class PythonCaller final : public Caller {
 public:
  explicit PythonCaller(nb::handle listener)
      : installation_(from_python(listener.attr("installation"))),
        files_(listener),
        listener_(listener) {}

  std::filesystem::path installation() const override { return installation_; }
  bool owns_process() const override { return false; }
  const Files* files_in_memory() const override { return &files_; }
  report::TerminalStyle style() const override { return {}; }
  std::unique_ptr<Progress> progress(bool /*quiet*/) const override {
    return std::make_unique<PythonProgress>(listener_);
  }

  void print(std::string_view text) override { send("print", text); }
  void receive(const Analysis& analysis, const std::filesystem::path& model) override {
    send("receive", write_bundle(analysis), model.native());
  }
  void tell(std::string_view line) override { send("tell", line); }

  double score(const TensorMap& reference, const TensorMap& candidate) const {
    const nb::gil_scoped_acquire gil;
    const nb::object value =
        listener_.attr("score")(as_npy_files(reference), as_npy_files(candidate));
    if (value.is_none()) throw Cancelled();
    return nb::cast<double>(value);
  }

 private:
  void send(const char* method, const auto&... texts) const {
    const nb::gil_scoped_acquire gil;
    listener_.attr(method)(to_python(texts)...);
  }

  std::filesystem::path installation_;
  LentFiles files_;
  nb::handle listener_;
};

Conclusion without_gil(const std::function<bool()>& work) {
  const nb::gil_scoped_release unlocked;
  return conclusion_of(work);
}

/// What each function returns: the exit status, an error message or none, and its own result.
nb::tuple outcome(const Conclusion& conclusion, nb::handle result) {
  return nb::make_tuple(static_cast<int>(conclusion.ending), to_python(conclusion.error), result);
}

nb::tuple run(nb::handle listener, const nb::bytes& command, const nb::dict& options,
              bool has_metric) {
  PythonCaller caller(listener);
  const std::string name = from_python(command);
  const options::Values values = values_in(options);
  const metrics::MetricFunction metric =
      has_metric ? std::bind_front(&PythonCaller::score, &caller) : metrics::MetricFunction();
  return outcome(without_gil([&] { return run_by_name(name, values, metric, caller); }),
                 nb::none());
}

/// `options` are those of `compare`. The result is the sample's name, and the tensors by side.
nb::tuple layer_tensors(nb::handle listener, const nb::dict& options, const nb::bytes& layer,
                        size_t sample) {
  const PythonCaller caller(listener);
  const options::Values values = values_in(options);
  const std::string tensor = from_python(layer);
  std::string sample_name;
  TensorMap by_side;
  const Conclusion conclusion = without_gil([&] {
    const auto arguments =
        std::get<config::CompareArguments>(config::read_arguments("compare", values));
    const DiskFiles files(caller.files_in_memory());
    return LocalHost(arguments.common, files, caller).run([&](const Host& host) {
      const auto found = jobs::open_sides(arguments.request, host)->rerun(tensor, sample);
      if (!found) {
        throw InputError(std::format("sample {}", sample),
                         "there is no such sample, or it does not reach '" + tensor + "'",
                         "Count the samples from 0");
      }
      const metrics::LayerTensors& tensors = found->tensors;
      sample_name = found->sample_name;
      by_side = {{"reference", tensors.reference}, {"candidate", tensors.candidate}};
      if (tensors.isolated) by_side["isolated"] = *tensors.isolated;
      return true;
    });
  });
  return outcome(conclusion, nb::make_tuple(to_python(sample_name), as_npy_files(by_side)));
}

nb::bytes floats(const std::vector<float>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(float));
}

/// The result has a tuple for each tensor that the model holds as codes.
nb::tuple encodings_in(nb::handle listener, const nb::bytes& model_path) {
  const PythonCaller caller(listener);
  const std::string path = from_python(model_path);
  ByName<Stored> tensors;
  const Conclusion conclusion = without_gil([&] {
    Model model = load_model(DiskFiles(caller.files_in_memory()), path);
    infer_types(model, {});
    tensors = lift(model.graph).stored;
    return true;
  });
  nb::list rows;
  for (const auto& [name, stored] : tensors) {
    if (!stored.encoding) continue;
    const Encoding& encoding = *stored.encoding;
    rows.append(nb::make_tuple(to_python(stored.name), to_python(name_of(encoding.type)),
                               floats(encoding.scales), floats(encoding.zero_points), encoding.axis,
                               encoding.block_size));
  }
  return outcome(conclusion, rows);
}

}  // namespace
}  // namespace quantscope::native

// NOLINTNEXTLINE: the macro's names and parameters are nanobind's.
NB_MODULE(_native, module) {
  using namespace quantscope::native;
  module.def("run", &run);
  module.def("layer_tensors", &layer_tensors);
  module.def("encodings", &encodings_in);
  module.def("version", [] { return to_python(quantscope::version()); });
}
