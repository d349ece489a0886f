#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/base/strings.h"
#include "core/dumps/formats/loose_file.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/formats/sample_folders.h"
#include "core/dumps/paths.h"
#include "core/io/natural_order.h"

namespace quantscope::dumps {
namespace {

/// The type of a raw file's floats, if its copy in text has so many.
ElementType float_type(uint64_t bytes, uint64_t elements) {
  using enum ElementType;
  for (const ElementType type : {float16, float32, float64}) {
    if (bytes * 8 == elements * bits_of(type)) return type;
  }
  return undefined;
}

/// Files that differ only in their extension may hold one tensor in several forms.
class SameStem {
 public:
  void add(DumpFile& file) { files_.push_back(&file); }

  /// Without those that say nothing more than another.
  std::vector<LooseFile> read(Dump& dump) {
    for (DumpFile* file : files_) {
      take(*file, dump, [&] { forms_.push_back({file, read_loose_file(*file)}); });
    }
    const Form* npy = find("npy");
    Form* raw = find("raw");
    const Form* text = find("text");
    std::set<const Form*> spare;
    for (const Form* form : {static_cast<const Form*>(raw), text}) {
      if (npy && form && repeats(*form, *npy)) spare.insert(form);
    }
    if (spare.empty() && raw && text && repeats(*raw, *text)) {
      // Text is exact for whole numbers. Of floats, it only tells the raw file's type.
      const ElementType type = float_type(raw->tensor().elements, text->tensor().elements);
      const bool raw_is_better = is_float(text->tensor().type) && is_float(type);
      if (raw_is_better) raw->content.tensors = {raw_tensor(*raw->file, type)};
      spare.insert(raw_is_better ? text : raw);
    }
    std::vector<LooseFile> kept;
    for (Form& form : forms_) {
      if (!spare.contains(&form)) kept.push_back(std::move(form.content));
    }
    return kept;
  }

 private:
  struct Form {
    const DumpFile* file;
    LooseFile content;

    const DumpTensor& tensor() const { return content.tensors.front(); }
  };

  Form* find(std::string_view format) {
    const auto found = std::ranges::find_if(
        forms_, [&](const Form& form) { return form.content.format == format; });
    return found == forms_.end() ? nullptr : &*found;
  }

  static bool repeats(const Form& form, const Form& counted) {
    const uint64_t size = form.tensor().elements;
    const uint64_t elements = counted.tensor().elements;
    const bool in_bytes = form.tensor().type == ElementType::undefined;
    return size == elements || (in_bytes && is_float(float_type(size, elements)));
  }

  std::vector<DumpFile*> files_;
  std::vector<Form> forms_;
};

/// An ONNX model, or the weights that it keeps beside it.
bool is_part_of_model(const DumpFile& file, const NameSet& models) {
  const std::string_view stem = without_extension(file.path);
  return models.contains(file.path) ||
         (extension(file.path) == ".data" &&
          (models.contains(stem) || models.contains(std::string(stem) + ".onnx")));
}

std::vector<LooseFile> read_files(DumpListing& listing, Dump& dump) {
  NameSet models;
  for (const DumpFile& file : listing.files) {
    if (extension(file.path) == ".onnx") models.insert(file.path);
  }
  std::map<std::string_view, SameStem, NaturalOrder> by_stem;
  for (DumpFile& file : listing.files) {
    if (!file.taken && !is_part_of_model(file, models)) {
      by_stem[without_extension(file.path)].add(file);
    }
  }
  std::vector<LooseFile> found;
  for (auto& [stem, files] : by_stem) {
    std::ranges::move(files.read(dump), std::back_inserter(found));
  }
  return found;
}

bool is_member(const DumpTensor& tensor) { return tensor.path.find('#') != std::string::npos; }

/// Where file names repeat, a tensor's name had slashes, which made folders.
void lengthen_repeated_names(std::vector<DumpTensor>& tensors) {
  ByName<std::set<std::string_view>> folders;
  for (const DumpTensor& tensor : tensors) {
    if (!is_member(tensor)) folders[tensor.name].insert(parent_folder(tensor.key));
  }
  if (std::ranges::none_of(folders, [](const auto& entry) { return entry.second.size() > 1; })) {
    return;
  }
  for (DumpTensor& tensor : tensors) {
    if (!is_member(tensor)) tensor.name = without_extension(tensor.key);
  }
}

/// Beside a vendor's dump, users keep the input and perhaps a few results of their own.
void add_to_vendors_dump(std::vector<DumpTensor> tensors, Dump& dump) {
  if (dump.samples.size() > 1) {
    for (const DumpTensor& tensor : tensors) dump.skipped.push_back(outside_samples(tensor));
    return;
  }
  std::vector<DumpTensor>& all = dump.samples.front().tensors;
  const auto others = std::ranges::stable_partition(
      tensors, [](const DumpTensor& tensor) { return tensor.name.starts_with("input"); });
  all.insert(all.begin(), tensors.begin(), others.begin());
  all.insert(all.end(), others.begin(), others.end());
}

}  // namespace

void read_plain(DumpListing& listing, Dump& dump) {
  std::vector<std::string> formats;
  std::vector<DumpTensor> tensors;
  for (LooseFile& file : read_files(listing, dump)) {
    std::ranges::move(file.skipped, std::back_inserter(dump.skipped));
    if (std::ranges::count(formats, file.format) == 0) formats.emplace_back(file.format);
    std::ranges::move(file.tensors, std::back_inserter(tensors));
  }
  if (!dump.samples.empty()) {
    add_to_vendors_dump(std::move(tensors), dump);
  } else if (!tensors.empty()) {
    std::ranges::sort(formats);
    dump.format = join(formats, " and ") + (listing.files.size() == 1 ? " file" : " files");
    dump.in_run_order = false;
    divide_into_samples(std::move(tensors), dump);
    for (DumpSample& sample : dump.samples) lengthen_repeated_names(sample.tensors);
  }
}

}  // namespace quantscope::dumps
