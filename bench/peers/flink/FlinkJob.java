/* JSON records from Kafka into the table `t`, through Flink's exactly-once JDBC sink, on a local cluster.
 *
 *     FlinkJob PROPERTIES [CHECKPOINT_TO_RESTORE]
 *
 * Records stay bytes until the sink parses them, so Flink copies and serialises nothing on the way. */
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.mysql.cj.jdbc.MysqlXADataSource;
import java.io.FileReader;
import java.io.IOException;
import java.io.Reader;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Properties;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.jdbc.JdbcExactlyOnceOptions;
import org.apache.flink.connector.jdbc.JdbcExecutionOptions;
import org.apache.flink.connector.jdbc.core.datastream.sink.JdbcSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

public final class FlinkJob {
    private static final int BATCH_ROWS = 1000;
    private static final ObjectMapper JSON = new ObjectMapper();

    private static final class AsBytes extends AbstractDeserializationSchema<byte[]> {
        @Override
        public byte[] deserialize(byte[] message) {
            return message;
        }
    }

    private static void bind(PreparedStatement statement, byte[] message, String[] fields, String types)
            throws SQLException {
        JsonNode record;
        try {
            record = JSON.readTree(message);
        } catch (IOException error) {
            throw new SQLException(error);
        }
        for (int i = 0; i < fields.length; i++) {
            if (types.charAt(i) == 'i') {
                statement.setLong(i + 1, record.get(fields[i]).longValue());
            } else {
                statement.setString(i + 1, record.get(fields[i]).textValue());
            }
        }
    }

    private static JdbcSink<byte[]> sink(Properties job) {
        String[] fields = job.getProperty("fields").split(",");
        String types = job.getProperty("types");
        return JdbcSink.<byte[]>builder()
                .withQueryStatement(
                        "INSERT INTO t VALUES (?" + ",?".repeat(fields.length - 1) + ")",
                        (statement, message) -> bind(statement, message, fields, types))
                .withExecutionOptions(JdbcExecutionOptions.builder().withBatchSize(BATCH_ROWS).withMaxRetries(0).build())
                .buildExactlyOnce(JdbcExactlyOnceOptions.builder().withTransactionPerConnection(true).build(), () -> {
                    MysqlXADataSource source = new MysqlXADataSource();
                    source.setUrl(job.getProperty("url"));
                    source.setUser(job.getProperty("user"));
                    source.setPassword(job.getProperty("password"));
                    return source;
                });
    }

    private static Configuration configuration(Properties job) {
        Configuration settings = new Configuration();
        settings.setString("parallelism.default", job.getProperty("writers"));
        settings.setString("pipeline.object-reuse", "true");
        settings.setString("restart-strategy.type", "disable");
        settings.setString("execution.checkpointing.interval", "1s");
        settings.setString("execution.checkpointing.dir", job.getProperty("checkpoints"));
        settings.setString("execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
        for (String service : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"}) {
            settings.setString(service, "127.0.0.1");
        }
        return settings;
    }

    public static void main(String[] arguments) throws Exception {
        Properties job = new Properties();
        try (Reader file = new FileReader(arguments[0])) {
            job.load(file);
        }
        Configuration settings = configuration(job);
        if (arguments.length > 1) {
            settings.setString("execution.state-recovery.path", arguments[1]);
        }
        KafkaSourceBuilder<byte[]> source = KafkaSource.<byte[]>builder()
                .setBootstrapServers(job.getProperty("brokers"))
                .setTopics(job.getProperty("topic"))
                .setGroupId(job.getProperty("group"))
                .setStartingOffsets(OffsetsInitializer.earliest())
                .setValueOnlyDeserializer(new AsBytes());
        if (Boolean.parseBoolean(job.getProperty("bounded"))) {
            source.setBounded(OffsetsInitializer.latest());
        }
        StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment(settings);
        flink.fromSource(source.build(), WatermarkStrategy.noWatermarks(), "kafka").sinkTo(sink(job));
        flink.execute("bench");
    }
}
