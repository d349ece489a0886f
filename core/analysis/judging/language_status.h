// The rules for outputs that have a figure of their own task. docs/language.md gives their reasons.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// About 2% more perplexity. llama.cpp's 5-bit formats stay under it, and its 4-bit ones do not.
inline constexpr double kFineKl = 0.02;
/// Embeddings that agree so far change retrieval scores by well under one point.
inline constexpr double kFinePooledCosine = 0.99;
/// One word in 50, as for the agreement of other tasks.
inline constexpr double kFineWer = 0.02;

/// Nothing if the output has no such figure.
std::optional<Status> status_by_language(const OutputResult& output);
/// "KL divergence", "pooled cosine" or "word error rate".
std::string_view deciding_figure(const LanguageFigures& figures);
/// The verdict's first sentence, and the clauses of its figures.
std::string language_headline(const OutputResult& output, Status status);
std::vector<std::string> language_clauses(const OutputResult& output);

// Searches, impact and proofs compare models in dB. Like a noise power, a KL divergence and what a
// cosine lacks to 1 add up over the layers, so they take the SQNR's place on a like scale.

/// 10·log10(10 / KL), or the SQNR of the normalized embeddings.
std::optional<double> language_db(const LanguageFigures& figures);
/// The figure of the analysis's main output that such a number stands for, if it has one. Else
/// empty.
LanguageFigures figures_for_db(const Analysis& analysis, double decibels);

/// "0.0312", "0.9871", with the digits that tell.
std::string kl_text(double kl);
std::string cosine_text(double cosine);

}  // namespace quantscope::inline analysis
