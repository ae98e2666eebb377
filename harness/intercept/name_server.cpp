#include "harness/intercept/name_server.hpp"

#include <arpa/nameser.h>
#include <resolv.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/udp.hpp>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

std::string words(std::initializer_list<unsigned> numbers) {
  std::string bytes;
  for (const unsigned number : numbers)
    bytes += {static_cast<char>(number >> 8), static_cast<char>(number & 0xff)};
  return bytes;
}

}  // namespace

std::string answer_query(std::string_view query, const NameServer::LookUp& look_up) {
  constexpr std::size_t most_addresses = 8;
  const auto* bytes = reinterpret_cast<const unsigned char*>(query.data());
  ns_msg message{};
  ns_rr question{};
  if (ns_initparse(bytes, static_cast<int>(query.size()), &message) != 0 ||
      ns_msg_getflag(message, ns_f_qr) != 0 || ns_parserr(&message, ns_s_qd, 0, &question) != 0)
    return "";
  const auto [addresses, fault] = look_up(lower(ns_rr_name(question)));
  if (fault == ConnectFault::name_server_is_silent) return "";
  const unsigned code = fault == ConnectFault::name_server_fails ? ns_r_servfail
                        : addresses.empty()                      ? ns_r_nxdomain
                                                                 : ns_r_noerror;
  std::string records;
  unsigned count = 0;
  for (const IpAddress& address : addresses) {
    if (ns_rr_type(question) != (address.is_v4() ? ns_t_a : ns_t_aaaa) || count == most_addresses) continue;
    const unsigned size = address.is_v4() ? NS_INADDRSZ : NS_IN6ADDRSZ;
    // Its name points at the question's. It may be kept for an hour.
    records += words({0xc000 | NS_HFIXEDSZ, ns_rr_type(question), ns_c_in, 0, 3600, size})
                   .append(address.bytes.end() - size, address.bytes.end());
    ++count;
  }
  constexpr unsigned recursive_answer = 0x8180;
  const auto name_size = dn_skipname(bytes + NS_HFIXEDSZ, bytes + query.size());
  const unsigned id = ns_msg_id(message);
  return words({id, recursive_answer | code, 1, count, 0, 0})
      .append(query.substr(NS_HFIXEDSZ, name_size + NS_QFIXEDSZ))
      .append(records);
}

class NameServer::Socket : public std::enable_shared_from_this<Socket> {
 public:
  using udp = boost::asio::ip::udp;

  Socket(boost::asio::io_context& io, LookUp look_up)
      : socket(io, {boost::asio::ip::address_v4::loopback(), 0}), look_up_(std::move(look_up)) {}

  void receive() {
    socket.async_receive_from(
        boost::asio::buffer(query_), client_, [self = shared_from_this()](auto error, std::size_t size) {
          if (!self->socket.is_open()) return;
          const std::string reply = error ? "" : answer_query({self->query_.data(), size}, self->look_up_);
          if (!reply.empty()) self->socket.send_to(boost::asio::buffer(reply), self->client_, 0, error);
          self->receive();
        });
  }

  udp::socket socket;

 private:
  LookUp look_up_;
  udp::endpoint client_;
  std::array<char, 1500> query_{};
};

NameServer::NameServer(boost::asio::io_context& io, LookUp look_up)
    : socket_(std::make_shared<Socket>(io, std::move(look_up))) {
  socket_->receive();
}

NameServer::~NameServer() {
  boost::system::error_code ignored;
  std::ignore = socket_->socket.close(ignored);
}

std::uint16_t NameServer::port() const { return socket_->socket.local_endpoint().port(); }

}  // namespace brownout
