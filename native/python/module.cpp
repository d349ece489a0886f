// Python runs the program's own commands, in its process. No exception crosses this border: the
// listener's methods raise none, and an error comes back as a value.

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "core/analysis/bundle.h"
#include "core/base/error.h"
#include "core/tensor/npy.h"
#include "native/command_line.h"

namespace quantscope {
namespace {

namespace nb = nanobind;

// Names and paths need not be UTF-8, so all text travels as bytes.
nb::bytes to_python(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
std::string from_python(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::dict as_npy_files(const TensorMap& tensors) {
  nb::dict files;
  for (const auto& [name, tensor] : tensors) files[to_python(name)] = to_python(write_npy(tensor));
  return files;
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

class PythonCaller final : public Caller {
 public:
  PythonCaller(std::filesystem::path installation, nb::handle listener)
      : installation_(std::move(installation)), listener_(listener) {}

  std::filesystem::path installation() const override { return installation_; }
  bool owns_process() const override { return false; }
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
  nb::handle listener_;
};

nb::tuple run(const nb::bytes& installation, const nb::list& command, nb::handle listener,
              bool has_metric) {
  std::vector<std::string> words;
  for (const nb::handle word : command) words.push_back(from_python(nb::cast<nb::bytes>(word)));
  PythonCaller caller(from_python(installation), listener);
  const Conclusion conclusion = [&] {
    const nb::gil_scoped_release unlocked;
    return run_command_line(
        words, has_metric ? std::bind_front(&PythonCaller::score, &caller) : metrics::Metric(),
        caller);
  }();
  return nb::make_tuple(static_cast<int>(conclusion.ending), to_python(conclusion.error));
}

}  // namespace
}  // namespace quantscope

// NOLINTNEXTLINE: the macro's names and parameters are nanobind's.
NB_MODULE(_native, module) { module.def("run", &quantscope::run); }
