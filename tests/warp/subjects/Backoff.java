import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;

/** `Backoff URL` asks four times, and waits 1 s, 8 s and 64 s in between. */
public class Backoff {
  public static void main(String[] arguments) throws Exception {
    var client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    var request = HttpRequest.newBuilder(URI.create(arguments[0])).timeout(Duration.ofSeconds(600)).build();
    for (int wait : new int[] {1, 8, 64, 0}) {
      if (client.send(request, HttpResponse.BodyHandlers.discarding()).statusCode() == 200) System.exit(0);
      Thread.sleep(wait * 1000L);
    }
    System.exit(1);
  }
}
