// ONNX Runtime Web's public API is asynchronous, but the C functions under it are not, so the core
// can call them like any others. They are no promised API: package.json pins the exact version,
// this file alone knows them, and tests/browser/runtime.spec.ts covers it.

#include "wasm/engine/web_runtime.h"

#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/runtime_failure.h"
#include "core/tensor/tensor.h"
#include "wasm/engine/byte_view.h"

namespace quantscope::engine {
namespace {

using emscripten::val;

/// A pointer or a size in the runtime's memory, which is apart from ours.
using Word = uint32_t;

constexpr Word kNull = 0;
constexpr Word kNoOptimizations = 0;
constexpr Word kAllOptimizations = 99;
constexpr Word kSequential = 0;
constexpr Word kLogFatalOnly = 4;
constexpr Word kOnCpu = 1;
constexpr Word kNotImplemented = 9;

/// Something of the runtime's, which one of its functions releases.
class Owned {
 public:
  Owned(val module, const char* release, Word address)
      : module_(std::move(module)), release_(release), address_(address) {}
  Owned(Owned&& other) noexcept
      : Owned(other.module_, other.release_, std::exchange(other.address_, kNull)) {}
  ~Owned() {
    if (address_ != kNull) module_.call<void>(release_, address_);
  }

  Word get() const { return address_; }

 private:
  val module_;
  const char* release_;
  Word address_;
};

/// The runtime's functions and memory.
class Library {
 public:
  explicit Library(val module) : module_(std::move(module)) {}

  const val& module() const { return module_; }

  template <typename... Words>
  Word call(const char* function, Words... arguments) const {
    // An address above 2 GiB comes back negative from some functions and positive from others.
    const auto result = module_.call<double>(function, static_cast<Word>(arguments)...);
    return static_cast<Word>(static_cast<int64_t>(result));
  }

  void check(Word status) const {
    if (status != 0) throw_last_error();
  }

  Owned own(const char* release, Word address) const { return {module_, release, address}; }

  Owned own_or_throw(const char* release, Word address) const {
    if (address == kNull) throw_last_error();
    return own(release, address);
  }

  Owned store(std::span<const std::byte> bytes) const {
    Owned block = own("_free", call("_malloc", bytes.size()));
    if (block.get() == kNull) throw std::bad_alloc();
    module_["HEAPU8"].call<void>("set", byte_view(bytes), block.get());
    return block;
  }

  Owned store(const std::vector<Word>& words) const { return store(as_bytes(std::span(words))); }

  Owned store_text(const std::string& text) const {
    return store(as_bytes(std::span(text.c_str(), text.size() + 1)));
  }

  void load(Word address, std::span<std::byte> into) const {
    const val source = module_["HEAPU8"].call<val>("subarray", address, address + into.size());
    byte_view(into).call<void>("set", source);
  }

  std::vector<Word> load_words(Word address, size_t count) const {
    std::vector<Word> words(count);
    load(address, as_writable_bytes(std::span(words)));
    return words;
  }

 private:
  [[noreturn]] void throw_last_error() const {
    const Owned answer = store(std::vector<Word>(2));
    call("_OrtGetLastError", answer.get(), answer.get() + sizeof(Word));
    throw_runtime_failure(
        module_.call<std::string>("UTF8ToString", load_words(answer.get(), 2)[1]));
  }

  val module_;
};

class WebSession final : public Session {
 public:
  WebSession(Library library, Owned session)
      : library_(std::move(library)), session_(std::move(session)) {}

  std::vector<RawTensor> run(std::span<const NamedTensor> inputs,
                             std::span<const std::string> outputs) const override {
    std::vector<Owned> arguments;
    const auto hold = [&](Owned owned) { return arguments.emplace_back(std::move(owned)).get(); };

    std::vector<Word> input_names;
    std::vector<Word> input_values;
    for (const auto& [name, tensor] : inputs) {
      const std::span<const std::byte> bytes = Tensor(tensor).bytes();
      const Word data = hold(library_.store(bytes));
      input_names.push_back(hold(library_.store_text(name)));
      input_values.push_back(hold(wrap(tensor, data, bytes.size())));
    }
    std::vector<Word> output_names;
    for (const std::string& name : outputs) output_names.push_back(hold(library_.store_text(name)));

    const Word results = hold(library_.store(std::vector<Word>(outputs.size(), kNull)));
    library_.check(library_.call("_OrtRun", session_.get(), hold(library_.store(input_names)),
                                 hold(library_.store(input_values)), inputs.size(),
                                 hold(library_.store(output_names)), outputs.size(), results,
                                 kNull));
    return take_all(library_.load_words(results, outputs.size()));
  }

 private:
  Owned wrap(const RawTensor& tensor, Word data, size_t bytes) const {
    const Owned shape = library_.store(std::vector<Word>(tensor.shape.begin(), tensor.shape.end()));
    return library_.own_or_throw(
        "_OrtReleaseTensor",
        library_.call("_OrtCreateTensor", to_runtime_number(Tensor(tensor).type()), data, bytes,
                      shape.get(), tensor.shape.size(), kOnCpu));
  }

  std::vector<RawTensor> take_all(const std::vector<Word>& addresses) const {
    // Own them all first, so that none leaks if a copy runs out of memory.
    std::vector<Owned> values;
    values.reserve(addresses.size());
    for (const Word address : addresses) {
      values.push_back(library_.own("_OrtReleaseTensor", address));
    }
    std::vector<RawTensor> tensors;
    tensors.reserve(values.size());
    for (const Owned& value : values) tensors.push_back(copy_out(value));
    return tensors;
  }

  RawTensor copy_out(const Owned& value) const {
    const Owned answer = library_.store(std::vector<Word>(4));
    const auto field = [&](size_t index) { return answer.get() + (index * sizeof(Word)); };
    const Word status =
        library_.call("_OrtGetTensorData", value.get(), field(0), field(1), field(2), field(3));
    if (status == kNotImplemented) return {};  // a sequence, a map or an absent optional
    library_.check(status);

    const std::vector<Word> fields = library_.load_words(answer.get(), 4);
    const ElementType type = element_type_from_runtime(fields[0]);
    const Word data = fields[1];
    const Owned sizes = library_.own("_OrtFree", fields[2]);
    // Numbers are lent, but strings are handed over as a copy.
    const Owned strings = library_.own("_OrtFree", type == ElementType::string ? data : kNull);
    if (bits_of(type) == 0) return {};

    const std::vector<Word> shape = library_.load_words(sizes.get(), fields[3]);
    Tensor tensor = Tensor::allocate(type, Shape(shape.begin(), shape.end()));
    library_.load(data, tensor.writable());
    return tensor.raw();
  }

  Library library_;
  Owned session_;
};

class WebRuntime final : public Runtime {
 public:
  WebRuntime(val module, std::string version)
      : library_(std::move(module)), version_(std::move(version)) {
    library_.check(library_.call("_OrtInit", /*threads=*/1, kLogFatalOnly));
  }

  std::string description() const override { return "ONNX Runtime Web " + version_; }

  std::unique_ptr<Session> create_session(const SessionRequest& request) const override {
    const Owned options = options_for(request);
    const Owned model = library_.store(as_bytes(std::span(request.model)));

    // The runtime copies the weights straight out of our memory, which must not grow meanwhile.
    const std::vector<Tensor> weights = tensors_of(request.weights);
    for (size_t i = 0; i < weights.size(); ++i) {
      library_.module().call<void>("mountExternalData", val(i).call<val>("toString"),
                                   byte_view(weights[i].bytes()));
    }
    const Word session =
        library_.call("_OrtCreateSession", model.get(), request.model.size(), options.get());
    library_.module().call<void>("unmountExternalData");

    return std::make_unique<WebSession>(library_,
                                        library_.own_or_throw("_OrtReleaseSession", session));
  }

 private:
  static std::vector<Tensor> tensors_of(const std::vector<NamedTensor>& named) {
    std::vector<Tensor> tensors;
    tensors.reserve(named.size());
    for (const NamedTensor& each : named) tensors.emplace_back(each.tensor);
    return tensors;
  }

  Owned options_for(const SessionRequest& request) const {
    // An arena per session would keep memory that the other sessions need.
    Owned options = library_.own_or_throw(
        "_OrtReleaseSessionOptions",
        library_.call("_OrtCreateSessionOptions",
                      request.optimize ? kAllOptimizations : kNoOptimizations, /*arena=*/false,
                      /*memory_pattern=*/false, kSequential, /*profiling=*/false,
                      /*profile_prefix=*/kNull, /*log_id=*/kNull, kLogFatalOnly, /*verbosity=*/0,
                      /*optimized_model_path=*/kNull));
    for (const auto& [key, value] : request.config) {
      library_.check(library_.call("_OrtAddSessionConfigEntry", options.get(),
                                   library_.store_text(key).get(),
                                   library_.store_text(value).get()));
    }
    return options;
  }

  Library library_;
  std::string version_;
};

}  // namespace

std::unique_ptr<Runtime> open_web_runtime(val module, std::string version) {
  return std::make_unique<WebRuntime>(std::move(module), std::move(version));
}

}  // namespace quantscope::engine
