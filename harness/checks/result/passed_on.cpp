#include "harness/checks/result/passed_on.hpp"

#include <algorithm>

namespace brownout {
namespace {

/// With a byte before and after it, so that every part has two neighbours.
std::string with_ends(const Printed& printed) { return "\n" + printed.text.value_or("") + '\0'; }

/// Whether the broken body stands in the output just as the good one does in the reference's.
bool printed_as_it_came(const std::string& reference_output, const std::string& good,
                        const std::string& output, const std::string& broken, bool as_a_line_too) {
  for (auto at = reference_output.find(good); at != std::string::npos && !good.empty();
       at = reference_output.find(good, at + good.size())) {
    const char next = reference_output[at + good.size()];
    if (at > 0 && (as_a_line_too || next != '\n') &&
        output.find(reference_output[at - 1] + broken + next) != std::string::npos)
      return true;
  }
  return false;
}

bool sends(const std::vector<const Chain*>& chains, const std::string& body) {
  return std::ranges::any_of(chains, [sent = digest(body)](const Chain* chain) {
    return is_write(chain->first().method) && chain->first().body_digest == sent;
  });
}

/// Of a long body only the beginning is known.
bool begins_alike(std::string_view first, std::string_view second) {
  return first.empty() == second.empty() && (first.starts_with(second) || second.starts_with(first));
}

bool saved_as_it_came(const CallWork& work, const Operation& operation, const std::string& broken) {
  const auto is_its_copy = [&](const Product& product) {
    return product.lineage == Lineage::copy &&
           std::ranges::count(product.sources, operation.identity().content) > 0;
  };
  const auto product = std::ranges::find_if(work.reference->products, is_its_copy);
  if (product == work.reference->products.end()) return false;
  const std::string& path = work.reference->file_of(*product).path;
  const bool has_own_path = path == work.reference->file_of(*product, 1).path;
  return std::ranges::any_of(work.run.run.left.files, [&](const LeftFile& file) {
    return (!has_own_path || file.path == path) && file.kind == FileKind::file &&
           begins_alike(file.bytes(), broken);
  });
}

/// A service that streams has sent its 200 by then, and can only hand the reason on to its caller.
bool tells_why_model_stopped(const CallWork& work) {
  const std::string reply = lower(work.call->printed.view());
  const std::string usual = lower(work.reference_runs[0]->call(work.number)->printed.view());
  const auto is_new = [&](const char* word) {
    return reply.find(word) != std::string::npos && usual.find(word) == std::string::npos;
  };
  return work.call->status != 0 &&
         std::ranges::any_of(std::array{"length", "max_tokens", "max_output_tokens", "filter", "safety",
                                        "refusal", "incomplete", "truncated"},
                             is_new);
}

}  // namespace

bool passed_on(const CallWork& work, const Operation& operation) {
  if (operation.last().symptom == Symptom::cut_answer && tells_why_model_stopped(work)) return true;
  const auto& broken = operation.last().detail.reply;
  const Exchange* in_reference = work.in_reference(operation);
  if (!broken || !in_reference || !in_reference->detail.reply) return false;
  const std::string& good = *in_reference->detail.reply;
  // Printing it as a line is not quite byte for byte. Whoever breaks JSON in a scenario of their own expects
  // such a client to parse it; an audit cannot know that.
  const bool as_a_line_too = !work.reference_is_on_doubt;
  return (sends(work.reference_runs[0]->chains_in_call[work.number], good) &&
          sends(work.run.chains_in_call[work.number], *broken)) ||
         saved_as_it_came(work, operation, *broken) ||
         printed_as_it_came(with_ends(work.reference_runs[0]->call(work.number)->printed), good,
                            with_ends(work.call->printed), *broken, as_a_line_too);
}

}  // namespace brownout
