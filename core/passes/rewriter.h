#pragma once

#include <functional>

#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/passes/pass.h"
#include "core/stats/figures.h"

namespace quantscope::passes {

/// Collects the replacement of each node in turn. Only the visited node is ever replaced, so other
/// readers of its operands stay correct. The graph and its index do not change until all nodes have
/// been visited.
class Rewriter {
 public:
  using Visit = std::function<void(const Node&, Rewriter&)>;
  using Attributes = ByName<Attribute>;

  /// Returns how many nodes were replaced. What is then unused is dropped.
  static size_t run(Model& model, const Visit& visit, Outcome* outcome = nullptr,
                    PassChange change = {});

  const Graph& graph() const { return index_.graph(); }
  const GraphIndex& index() const { return index_; }
  int64_t opset() const { return opset_; }

  // These return the name of a new tensor. It is that of the node's output, with `role` after it.
  std::string constant(std::string_view role, Tensor value);
  /// A scalar of the same type as `like`.
  std::string number(std::string_view role, double value, const std::string& like);
  std::string add(const std::string& op_type, std::vector<std::string> inputs,
                  Attributes attributes = {});

  /// The operands and attributes of a Clip, as the opset has them.
  std::pair<std::vector<std::string>, Attributes> clip_of(const std::string& input, Range bounds);

  /// The last new node, which takes the old one's name and output.
  void finish(const std::string& op_type, std::vector<std::string> inputs,
              Attributes attributes = {});
  /// A node as it is given.
  void put(Node node) { replacement_.push_back(std::move(node)); }
  /// Its readers read this tensor instead.
  void bypass(const std::string& tensor);
  /// Keeps the node, and records why. Call it before adding any replacement.
  void leave(const std::string& why);

  std::string fresh(const std::string& wish) { return names_.fresh(wish); }
  std::string named_constant(const std::string& wish, Tensor value);

 private:
  Rewriter(const Model& model, Outcome* outcome);

  GraphIndex index_;
  int64_t opset_;
  Names names_;
  Outcome* outcome_;
  const Node* node_ = nullptr;
  std::vector<Node> replacement_;
  TensorMap constants_;
  NameSet bypassed_;
};

/// A pass that visits the nodes of every graph.
Rewrite each_node(PassChange change, Rewriter::Visit visit);

}  // namespace quantscope::passes
