// Prints what is at the URL, and asks again after a second if that fails.
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

public class Fetch {
  public static void main(String[] arguments) throws Exception {
    HttpRequest request = HttpRequest.newBuilder(URI.create(arguments[0])).build();
    for (int attempt = 0; attempt < 2; attempt++) {
      HttpResponse<String> reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
      if (reply.statusCode() == 200) {
        System.out.println(reply.body());
        return;
      }
      Thread.sleep(1000);
    }
    System.exit(1);
  }
}
