#include "mocks/http/v1/message_reader.hpp"

#include <limits>
#include <optional>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>

#include "mocks/limits.hpp"

namespace brownout {

class MessageReader::Parser {
 public:
  virtual ~Parser() = default;
  virtual Found read(std::string_view& bytes) = 0;
  virtual bool ends_with_stream() = 0;

  Head head;
  std::string_view piece;
  boost::beast::error_code error;
};

namespace {

namespace beast = boost::beast;

std::string_view standard_view(beast::string_view text) { return {text.data(), text.size()}; }

/// Beast's parser of one message, which writes what it finds into a MessageReader::Parser.
template <bool IsRequest>
class OneMessage final : public beast::http::basic_parser<IsRequest> {
 public:
  explicit OneMessage(MessageReader::Parser& out) : out_(out) {
    this->header_limit(limits::head_bytes);
    this->body_limit(IsRequest ? limits::request_body_bytes : std::numeric_limits<std::uint64_t>::max());
  }

 private:
  using Text = beast::string_view;
  using Error = beast::error_code;

  void on_request_impl(beast::http::verb, Text method, Text target, int version, Error&) override {
    out_.head.method = standard_view(method);
    out_.head.target = standard_view(target);
    on_start(version);
  }
  void on_response_impl(int status, Text, int version, Error&) override {
    out_.head.status = status;
    on_start(version);
  }
  void on_start(int version) {
    out_.head.knows_chunks = version >= 11;
    out_.head.headers.clear();
  }
  void on_field_impl(beast::http::field, Text name, Text value, Error&) override {
    if (!this->is_header_done()) out_.head.headers.emplace_back(standard_view(name), standard_view(value));
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(beast::http::field, Text, Text, Error&) override {}
#endif
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  std::size_t on_body_impl(Text body, Error&) override {
    out_.piece = standard_view(body);
    return body.size();
  }
  void on_chunk_header_impl(std::uint64_t, Text, Error&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text body, Error& error) override {
    return on_body_impl(body, error);
  }
  void on_finish_impl(Error&) override {}

  MessageReader::Parser& out_;
};

template <bool IsRequest>
class Messages final : public MessageReader::Parser {
  using Found = MessageReader::Found;

 public:
  explicit Messages(bool bodiless) : bodiless_(bodiless) {}

  Found read(std::string_view& bytes) override {
    while (true) {
      if (message_ && message_->is_done()) {
        message_.reset();
        return Found::end;
      }
      // An empty line before a request is allowed, and some clients send one after a body.
      while (!message_ && bytes.starts_with("\r\n")) bytes.remove_prefix(2);
      if (bytes.empty() || (!message_ && bytes == "\r")) return Found::nothing_yet;
      if (const auto found = step(bytes)) return *found;
    }
  }

  bool ends_with_stream() override {
    if (!message_ || !message_->is_header_done()) return false;
    message_->put_eof(error);
    return !error;
  }

 private:
  std::optional<Found> step(std::string_view& bytes) {
    if (!message_) message_.emplace(*this).skip(bodiless_);
    const bool had_head = message_->is_header_done();
    piece = {};
    const auto used = message_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    bytes.remove_prefix(used);
    if (error == beast::http::error::need_more) {
      // Beast bounds a head, but not a chunk's size line or a trailer.
      return bytes.size() > limits::head_bytes ? Found::head_too_large : Found::nothing_yet;
    }
    if (error == beast::http::error::header_limit) return Found::head_too_large;
    if (error == beast::http::error::body_limit) return Found::body_too_large;
    if (error) return Found::not_http;
    if (!had_head && message_->is_header_done()) {
      const auto length = message_->content_length();
      head.length = length ? std::optional(*length) : std::nullopt;
      head.keep_alive = message_->keep_alive();
      return Found::head;
    }
    if (!piece.empty()) return Found::body;
    if (used == 0 && !message_->is_done()) return Found::nothing_yet;
    return std::nullopt;
  }

  std::optional<OneMessage<IsRequest>> message_;
  bool bodiless_;
};

}  // namespace

MessageReader::MessageReader(Kind kind) {
  if (kind == Kind::request) {
    parser_ = std::make_unique<Messages<true>>(false);
  } else {
    parser_ = std::make_unique<Messages<false>>(kind == Kind::reply_to_head);
  }
}

MessageReader::~MessageReader() = default;

MessageReader::Found MessageReader::read(std::string_view& bytes) { return parser_->read(bytes); }
bool MessageReader::ends_with_stream() { return parser_->ends_with_stream(); }
Head& MessageReader::head() { return parser_->head; }
std::string_view MessageReader::piece() const { return parser_->piece; }
std::string MessageReader::problem() const { return parser_->error.message(); }

}  // namespace brownout
