// As fields.h, for the structs of language.h.

#pragma once

#include <concepts>
#include <type_traits>

#include "core/analysis/language.h"

namespace quantscope::inline analysis {

/// `U`, whether const (to be written) or not (to be read).
template <typename T, typename U>
concept Is = std::same_as<std::remove_const_t<T>, U>;

void fields(Is<KlTail> auto& tail, auto&& visit) {
  auto& [p99, p999, max] = tail;
  visit("p99", p99);
  visit("p999", p999);
  visit("max", max);
}

void fields(Is<Perplexity> auto& perplexity, auto&& visit) {
  auto& [reference, candidate, ratio, reference_interval, candidate_interval, ratio_interval] =
      perplexity;
  visit("reference", reference);
  visit("candidate", candidate);
  visit("ratio", ratio);
  visit("reference_interval", reference_interval);
  visit("candidate_interval", candidate_interval);
  visit("ratio_interval", ratio_interval);
}

void fields(Is<Stepwise> auto& steps, auto&& visit) {
  auto& [kl, kl_interval, agreement, agreement_interval, tokens] = steps;
  visit("kl", kl);
  visit("kl_interval", kl_interval);
  visit("agreement", agreement);
  visit("agreement_interval", agreement_interval);
  visit("tokens", tokens);
}

void fields(Is<LanguageFigures> auto& figures, auto&& visit) {
  auto& [kl, kl_interval, kl_tail, perplexity, stepwise, pooled_cosine, pooled_cosine_interval, wer,
         wer_interval, wer_of_encoder, wer_of_decoder] = figures;
  visit("kl", kl);
  visit("kl_interval", kl_interval);
  visit("kl_tail", kl_tail);
  visit("perplexity", perplexity);
  visit("stepwise", stepwise);
  visit("pooled_cosine", pooled_cosine);
  visit("pooled_cosine_interval", pooled_cosine_interval);
  visit("wer", wer);
  visit("wer_interval", wer_interval);
  visit("wer_of_encoder", wer_of_encoder);
  visit("wer_of_decoder", wer_of_decoder);
}

void fields(Is<Example> auto& example, auto&& visit) {
  auto& [kind, sample, input, reference, candidate, difference] = example;
  visit("kind", kind);
  visit("sample", sample);
  visit("input", input);
  visit("reference", reference);
  visit("candidate", candidate);
  visit("difference", difference);
}

}  // namespace quantscope::inline analysis
