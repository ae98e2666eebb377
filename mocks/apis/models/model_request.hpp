#pragma once

#include "core/model/exchange_detail.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/apis/models/conversation.hpp"

namespace brownout {

class ModelApi;

/// A request that asks a model for its next turn, and what a model that behaves says to it.
class ModelRequest {
 public:
  explicit ModelRequest(const ApiRequest& request);

  /// A scripted turn takes the place of the model's own reaction.
  void follow_script(Turn scripted);
  /// What is kept of this request, if the model says that.
  ModelTurn facts_of(const Turn& said) const;
  /// Null if it is not offered.
  const Conversation::Tool* tool_named(std::string_view name) const;
  /// An argument that this call cannot do without, or else nothing.
  std::string needed_argument(const ToolCall& call) const;
  /// In the dialect of the request.
  Reply reply_with(const Turn& said) const;

  const Conversation& conversation() const { return conversation_; }
  const ModelProgress& progress() const { return progress_; }
  const Turn& good_turn() const { return good_turn_; }

 private:
  ApiRequest request_;
  const ModelApi& api_;
  Conversation conversation_;
  ModelProgress progress_;
  Turn good_turn_;
};

}  // namespace brownout
