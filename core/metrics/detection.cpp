// Box agreement: the F1 score of the candidate's detections against the reference's.
//
// A detector's outputs are tables with a row per box. Box and scores are either packed into one
// table, as in the YOLO family, or come as several tables with the same number of rows.

#include <array>
#include <cmath>

#include "core/metrics/boxes.h"
#include "core/metrics/metric.h"
#include "core/samples/images/picture.h"
#include "core/tensor/convert.h"

namespace quantscope::metrics {
namespace {

constexpr float kLeastScore = 0.3F;
constexpr size_t kBoxColumns = 4;
/// A detector that has not suppressed its duplicates has at least this many rows.
constexpr size_t kFewestRawRows = 100;
/// Offsets from a grid cell stay far below this; pixel coordinates do not.
constexpr float kLargestOffset = 16;
/// Coordinates up to this are shares of the image's sides, as a box may reach over its edge.
constexpr float kLargestShare = 2;
constexpr size_t kMostBoxesShown = 100;

/// An output as [images, rows, columns].
class Table {
 public:
  Table(const Tensor& tensor, bool transposed) : values_(to_vector<float>(tensor)) {
    Shape shape = tensor.shape();
    if (shape.size() == 1 || (shape.size() == 2 && shape[0] == 1 && !is_row(shape[1]))) {
      shape.push_back(1);
    }
    if (shape.size() == 2) shape.insert(shape.begin(), 1);
    if (shape.size() != 3) return;
    images = static_cast<size_t>(shape[0]);
    rows = static_cast<size_t>(shape[transposed ? 2 : 1]);
    columns = static_cast<size_t>(shape[transposed ? 1 : 2]);
    strides_ = transposed ? std::array<size_t, 2>{1, rows} : std::array<size_t, 2>{columns, 1};
  }

  float at(size_t image, size_t row, size_t column) const {
    return values_[image * rows * columns + row * strides_[0] + column * strides_[1]];
  }
  /// Whether it holds for the first image's values in some columns.
  template <typename Predicate>
  bool all(size_t first, size_t end, Predicate holds) const {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = first; column < end; ++column) {
        if (!holds(at(0, row, column))) return false;
      }
    }
    return true;
  }

  size_t images = 0;
  size_t rows = 0;
  size_t columns = 0;

 private:
  /// Whether a [1, n] tensor is one box rather than a list of n scores.
  static bool is_row(int64_t n) { return n == 4 || n == 6; }

  std::vector<float> values_;
  std::array<size_t, 2> strides_{};
};

bool is_probability(float value) { return value >= 0 && value <= 1; }

struct Columns {
  size_t output = 0;
  size_t first = 0;
  size_t end = 0;
};

struct Cell {
  float x = 0;
  float y = 0;
  float stride = 0;
};

/// How to read boxes from some outputs.
struct Head {
  size_t boxes = 0;
  bool transposed = false;
  bool corners = false;         ///< rather than centre and size
  std::vector<Cell> grid;       ///< if the box is an offset and a log size, a cell for each row
  std::vector<Columns> scores;  ///< multiplied; the class is the best column of the widest
  bool geometric_mean = false;
  std::optional<Columns> label;
};

/// The cells of the feature maps at some strides, if they are as many as the rows.
std::vector<Cell> find_grid(const Table& boxes, const Shape& image_size) {
  const auto is_offset = [](float value) { return std::abs(value) < kLargestOffset; };
  if (image_size.empty() || !boxes.all(0, kBoxColumns, is_offset)) return {};
  for (const Shape& strides : {Shape{8, 16, 32}, Shape{8, 16, 32, 64}, Shape{4}, Shape{8},
                               Shape{16}, Shape{32}, Shape{64}}) {
    std::vector<Cell> cells;
    for (const int64_t stride : strides) {
      for (int64_t y = 0; y < image_size[0] / stride; ++y) {
        for (int64_t x = 0; x < image_size[1] / stride; ++x) {
          cells.push_back(
              {static_cast<float>(x), static_cast<float>(y), static_cast<float>(stride)});
        }
      }
    }
    if (cells.size() == boxes.rows) return cells;
  }
  return {};
}

bool holds_corners(const Table& boxes) {
  for (size_t row = 0; row < boxes.rows; ++row) {
    if (boxes.at(0, row, 2) < boxes.at(0, row, 0) || boxes.at(0, row, 3) < boxes.at(0, row, 1)) {
      return false;
    }
  }
  return true;
}

std::optional<Head> packed_head(const TaskEvidence& evidence, size_t output) {
  const Tensor& tensor = evidence.outputs[output].tensor;
  const bool transposed =
      tensor.rank() == 3 && tensor.shape()[2] > tensor.shape()[1] &&
      (tensor.shape()[2] >= static_cast<int64_t>(kFewestRawRows) ||
       (evidence.named && Table(tensor, true).all(kBoxColumns, tensor.shape()[1], is_probability)));
  const Table table(tensor, transposed);
  if (!is_float(tensor.type()) || table.images == 0 || table.columns <= kBoxColumns) return {};

  Head head{.boxes = output, .transposed = transposed};
  const auto is_whole = [](float value) { return value == std::round(value); };
  if (table.columns == 6 && table.all(4, 5, is_probability) && table.all(5, 6, is_whole)) {
    head.corners = true;
    head.scores = {{output, 4, 5}};
    head.label = {output, 5, 6};
    return head;
  }
  const bool plain = table.rows >= kFewestRawRows && !table.all(0, kBoxColumns, is_probability);
  if (!table.all(kBoxColumns, table.columns, is_probability) || !(plain || evidence.named))
    return {};
  head.grid = find_grid(table, evidence.image_size);
  // Exports with a column per box are of the later models, which dropped the objectness score.
  const size_t first_class = transposed || table.columns == 5 ? 4 : 5;
  head.scores = {{output, first_class, table.columns}};
  if (first_class == 5) head.scores.push_back({output, 4, 5});
  return head;
}

std::optional<Head> split_head(const TaskEvidence& evidence, size_t output) {
  const Table boxes(evidence.outputs[output].tensor, false);
  if (boxes.images == 0 || boxes.columns != kBoxColumns) return std::nullopt;
  Head head{.boxes = output, .grid = find_grid(boxes, evidence.image_size), .geometric_mean = true};
  head.corners = head.grid.empty();
  // Offsets from anchors cannot be read without the anchors.
  if (head.corners && !holds_corners(boxes)) return std::nullopt;
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    const OutputSketch& other = evidence.outputs[i];
    const Table table(other.tensor, false);
    if (i == output || table.images != boxes.images || table.rows != boxes.rows) continue;
    if (is_integer(other.tensor.type()) && table.columns == 1) {
      head.label = {i, 0, 1};
    } else if (other.holds_probabilities()) {
      const bool has_background = other.op_type == "Softmax" && table.columns > 1;
      head.scores.push_back({i, has_background ? size_t{1} : 0, table.columns});
    }
  }
  if (head.scores.empty()) return std::nullopt;
  std::ranges::stable_sort(head.scores, std::greater(),
                           [](auto each) { return each.end - each.first; });
  return head;
}

Box place(const Head& head, const Table& boxes, size_t image, size_t row) {
  auto [x, y, width, height] = std::array{boxes.at(image, row, 0), boxes.at(image, row, 1),
                                          boxes.at(image, row, 2), boxes.at(image, row, 3)};
  if (head.corners) return {x, y, width, height};
  if (head.grid.size() == boxes.rows) {
    const Cell& cell = head.grid[row];
    x = (cell.x + x) * cell.stride;
    y = (cell.y + y) * cell.stride;
    width = std::exp(width) * cell.stride;
    height = std::exp(height) * cell.stride;
  }
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

/// Some columns of an output, in rows that go with those of the boxes.
class Scores {
 public:
  Scores(const Tensor& output, const Columns& columns, const Table& boxes, bool transposed)
      : table_(output, transposed), columns_(columns) {
    // A list of scores that happens to be as long as a box's row.
    if (table_.rows != boxes.rows && table_.rows * table_.columns == boxes.rows) {
      table_ = Table(output.reshaped({static_cast<int64_t>(boxes.rows)}), false);
    }
  }

  bool goes_with(const Table& boxes) const {
    return table_.images == boxes.images && table_.rows == boxes.rows &&
           table_.columns >= columns_.end;
  }
  size_t best_column(size_t image, size_t row) const {
    size_t best = columns_.first;
    for (size_t column = best; column < columns_.end; ++column) {
      if (table_.at(image, row, column) > table_.at(image, row, best)) best = column;
    }
    return best;
  }
  float best(size_t image, size_t row) const {
    return table_.at(image, row, best_column(image, row));
  }

 private:
  Table table_;
  Columns columns_;
};

void read_boxes(const Head& head, std::span<const Tensor> outputs, std::vector<Box>& found) {
  const Table boxes(outputs[head.boxes], head.transposed);
  const auto read = [&](const Columns& columns) {
    return Scores(outputs[columns.output], columns, boxes, head.transposed);
  };
  std::vector<Scores> scores;
  std::ranges::transform(head.scores, std::back_inserter(scores), read);
  const Scores classes = read(head.label.value_or(head.scores[0]));
  const auto fits = [&](const Scores& each) { return each.goes_with(boxes); };
  if (boxes.columns < kBoxColumns || !fits(classes) || !std::ranges::all_of(scores, fits)) return;

  const size_t first_class = head.scores[0].output == head.boxes ? head.scores[0].first : 0;
  const float exponent = head.geometric_mean ? 1 / static_cast<float>(scores.size()) : 1;
  for (size_t image = 0; image < boxes.images; ++image) {
    for (size_t row = 0; row < boxes.rows; ++row) {
      float product = 1;
      for (const Scores& each : scores) product *= each.best(image, row);
      const float score = std::pow(product, exponent);
      if (std::isnan(score) || score < kLeastScore) continue;
      Box& box = found.emplace_back(place(head, boxes, image, row));
      box.score = score;
      box.image = image;
      box.label = head.label ? std::lround(classes.best(image, row))
                             : static_cast<int64_t>(classes.best_column(image, row) - first_class);
    }
  }
}

/// Every box starts as disputed, and the caller clears that for the boxes that match.
Answer answer_of(const std::vector<Box>& boxes, const ImageLayout& image) {
  const bool are_shares = std::ranges::all_of(
      boxes, [](const Box& box) { return std::max(box.right, box.bottom) <= kLargestShare; });
  const double width = are_shares ? 1 : static_cast<double>(image.width);
  const double height = are_shares ? 1 : static_cast<double>(image.height);
  Answer answer;
  for (const Box& box : boxes) {
    answer.predictions.push_back({.label = box.label,
                                  .score = box.score,
                                  .across = Range{box.left / width, box.right / width},
                                  .down = Range{box.top / height, box.bottom / height},
                                  .is_disputed = true});
  }
  return answer;
}

class BoxAgreement final : public Metric {
 public:
  explicit BoxAgreement(std::vector<Head> heads) : heads_(std::move(heads)) {
    task = Task::detection;
    for (const Head& head : heads_) {
      outputs.push_back(head.boxes);
      for (const Columns& columns : head.scores) outputs.push_back(columns.output);
      if (head.label) outputs.push_back(head.label->output);
    }
  }

  void add(const Sample& /*sample*/, std::span<const Tensor> reference,
           std::span<const Tensor> candidate) override {
    const std::vector<Box> expected = detections(reference);
    const std::vector<Box> actual = detections(candidate);
    const Overlap boxes{2 * match_boxes(expected, actual).size(), expected.size() + actual.size()};
    overlaps[0].either += boxes.either;
    overlaps[0].both += boxes.both;
    if (boxes.either > 0) scores.add(boxes.share(), boxes.either);
  }

  std::optional<Answers> answers(const Sample& sample, std::span<const Tensor> reference,
                                 std::span<const Tensor> candidate) const override {
    const auto in_first_image = [&](std::span<const Tensor> tensors) {
      std::vector<Box> boxes = detections(tensors);
      std::erase_if(boxes, [](const Box& box) { return box.image > 0; });
      return boxes;
    };
    const std::vector<Box> expected = in_first_image(reference);
    const std::vector<Box> actual = in_first_image(candidate);
    const ImageLayout image = pictured_layout(sample).value();
    Answers both{answer_of(expected, image), answer_of(actual, image)};
    for (const auto& [own, other] : match_boxes(expected, actual)) {
      both.reference.predictions[own].is_disputed = false;
      both.candidate.predictions[other].is_disputed = false;
    }
    for (Answer* side : {&both.reference, &both.candidate})
      side->predictions.resize(std::min(side->predictions.size(), kMostBoxesShown));
    return both;
  }

 private:
  std::vector<Box> detections(std::span<const Tensor> tensors) const {
    std::vector<Box> boxes;
    for (const Head& head : heads_) read_boxes(head, tensors, boxes);
    return suppress_duplicates(std::move(boxes));
  }

  std::vector<Head> heads_;
};

}  // namespace

template <>
Metrics find_metrics<Task::detection>(const TaskEvidence& evidence) {
  Metrics found;
  if (evidence.image_size.empty() && !evidence.named) return found;
  std::vector<Head> heads;
  for (const auto find : {split_head, packed_head}) {
    if (!heads.empty()) break;
    for (size_t output = 0; output < evidence.outputs.size(); ++output) {
      if (std::optional<Head> head = find(evidence, output)) heads.push_back(std::move(*head));
    }
  }
  if (!heads.empty()) found.push_back(std::make_unique<BoxAgreement>(std::move(heads)));
  return found;
}

}  // namespace quantscope::metrics
