import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.StringJoiner;
import java.util.TimeZone;

/** Uses the server as a BI tool would. The arguments are a JDBC URL, a user and a password. */
public final class FlightClient {
  private FlightClient() {}

  public static void main(String[] arguments) throws SQLException {
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    try (Connection connection = DriverManager.getConnection(arguments[0], arguments[1], arguments[2])) {
      Statement plain = connection.createStatement();
      plain.execute("CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR, price DECIMAL(9, 2), day DATE)");
      PreparedStatement insert = connection.prepareStatement("INSERT INTO items VALUES (?, ?, ?, ?)");
      for (int id = 1; id <= 3; id++) {
        insert.setInt(1, id);
        insert.setString(2, id == 2 ? "two's" : "other");
        insert.setBigDecimal(3, BigDecimal.valueOf(125L * id, 2));
        insert.setDate(4, Date.valueOf("2026-01-0" + id));
        insert.addBatch();
      }
      insert.executeBatch();
      PreparedStatement update = connection.prepareStatement("UPDATE items SET name = ? WHERE id = ?");
      update.setString(1, "changed");
      update.setInt(2, 3);
      say("updated " + update.executeUpdate());
      PreparedStatement query = connection.prepareStatement("SELECT * FROM items WHERE id > ? ORDER BY id");
      query.setInt(1, 1);
      show(query.executeQuery(), "id", "name", "price", "day");

      DatabaseMetaData lake = connection.getMetaData();
      say(lake.getDatabaseProductName());
      show(lake.getTables(null, "ma%", "%", null), "TABLE_CAT", "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE");
      show(lake.getColumns(null, "main", "items", null), "COLUMN_NAME", "TYPE_NAME");
      show(lake.getPrimaryKeys(null, "main", "items"), "COLUMN_NAME", "KEY_SEQ");
      show(lake.getImportedKeys(null, "main", "items"), "PKTABLE_NAME");
      try {
        plain.executeQuery("SELECT * FROM missing");
      } catch (SQLException error) {
        say("refused");
      }
      for (Statement statement : List.of(plain, insert, update, query)) {
        statement.close();
      }
    }
  }

  private static void show(ResultSet rows, String... columns) throws SQLException {
    try (rows) {
      while (rows.next()) {
        StringJoiner line = new StringJoiner(" | ");
        for (String column : columns) {
          line.add(rows.getString(column));
        }
        say(line.toString());
      }
    }
  }

  private static void say(String line) {
    System.out.println("> " + line);
  }
}
