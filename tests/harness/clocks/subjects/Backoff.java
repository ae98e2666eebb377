import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;

/** `Backoff URL` asks four times, and waits 1 s, 8 s and 64 s in between. */
public class Backoff {
  public static void main(String[] arguments) throws Exception {
    var client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    warmUp(client);
    var request = HttpRequest.newBuilder(URI.create(arguments[0])).timeout(Duration.ofSeconds(600)).build();
    for (int wait : new int[] {1, 8, 64, 0}) {
      if (client.send(request, HttpResponse.BodyHandlers.discarding()).statusCode() == 200) System.exit(0);
      Thread.sleep(wait * 1000L);
    }
    System.exit(1);
  }

  /** The first reply loads classes for up to 0.2 s, on any clock. This keeps that out of the first gap. */
  private static void warmUp(HttpClient client) throws Exception {
    try (var server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      var own = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.getLocalPort())).build();
      var reply = client.sendAsync(own, HttpResponse.BodyHandlers.discarding());
      try (var peer = server.accept()) {
        peer.getInputStream().read(new byte[4096]);
        peer.getOutputStream().write("HTTP/1.1 503 Busy\r\nContent-Length: 2\r\n\r\n{}".getBytes());
        reply.get();
      }
    }
  }
}
