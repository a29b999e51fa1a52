"""Every outside package, at an exact version. docs/development.md gives the reason for each."""

RATTLER = ("py-rattler==0.30.0",)

DUCKDB_VERSION = "1.5.1"
DUCKDB_SDIST_SHA256 = "b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d"

TOOLCHAIN = (
    "gxx==14.4.0",
    "cmake==4.4.4",
    "ninja==1.13.2",
    "ccache==4.14",
    "mold==2.40.4",
    f"libduckdb=={DUCKDB_VERSION}",
    "simdjson==4.6.11",
    "nlohmann_json==3.12.0",
    "croaring==4.7.0",
    "xxhash==0.8.3",
    "zlib==1.3.2",
    "zstd==1.5.7",
    "snappy==1.2.2",
    "aws-sdk-cpp==1.11.747",
    "azure-storage-blobs-cpp==12.16.0",
    "azure-identity-cpp==1.13.3",
    "orc==2.3.0",
    "libsqlite==3.54.1",
    "libpq==18.6",
    "libcurl==8.23.0",
    "librdkafka==2.14.1",
    "mariadb-connector-c==3.4.8",
    "libiconv==1.18",
    "openssl==3.6.5",
    "cpp-httplib==0.43.2",
    "libarrow-flight-sql==23.0.1",
    "jwt-cpp==0.7.2",
    "patchelf==0.19.2",
    "cli11==2.7.2",
    "libedit==3.1.20260512",
    "gtest==1.17.0",
    "gmock==1.17.0",
)

NANOBIND = ("nanobind==3.1.0",)

# Clang compiles, against the standard library that gxx brings.
CLANG = ("clang-tools==22.1.0", "clang-22==22.1.0")
SANITIZING_CLANG = ("clang-22==22.1.0", "compiler-rt==22.1.0", "llvm-tools==22.1.0")
CLANG_HEADERS = ("clangdev==22.1.0", "llvmdev==22.1.0")
LINTERS = ("ruff==0.17.8", "mypy==2.5.0")
WEB_LINTERS = ("biome==2.4.10", "typescript==5.9.3")

_PEER_DUCKDB = "1.5.5"
_NATIVE_ENGINES = ("pyarrow==27.0.0", "deltalake==1.7.0", "hudi==0.5.0", f"duckdb=={_PEER_DUCKDB}", "pytz==2026.6")
_PYICEBERG = ("pyiceberg==0.12.0", "pyiceberg-core==0.11.0", "sqlalchemy==2.1.10", "fastavro==1.14.0")
_FASTAVRO_CODECS = ("cramjam==2.14.0", "backports.zstd==1.8.0; python_version < '3.14'")
TESTS = (
    "pytest==9.2.0",
    "pytest-xdist==3.9.0",
    *_NATIVE_ENGINES,
    *_PYICEBERG,
    *_FASTAVRO_CODECS,
    "psycopg2-binary==2.9.13",
)
DATA_FRAMES = ("pandas==3.1.2", "polars==2.2.0", "numpy==2.4.6")
_EXTENSIONS = ("avro", "delta", "ducklake", "iceberg", "tpch")
BENCH = (*_NATIVE_ENGINES, *_PYICEBERG, *(f"duckdb-extension-{name}=={_PEER_DUCKDB}" for name in _EXTENSIONS))
NEWER_DUCKDB = ("duckdb==2.0.1",)
CHARTS = ("matplotlib==3.11.2",)
TPCH_QUERIES = (f"duckdb-extension-tpch=={_PEER_DUCKDB}",)
TPCHGEN = ("tpchgen-cli==4.0.0",)
MINIO = ("minio-server==2025.01.20.14.49.07",)
AZURITE = ("azurite@3.35.0",)
NODE = ("nodejs==22.22.3",)
POSTGRESQL = ("postgresql==18.6",)
MYSQL = ("mysql-server==9.6.0",)
PYMYSQL = ("pymysql==1.2.4",)
ADBC = ("adbc-driver-flightsql==1.13.0", "adbc-driver-manager==1.13.0")
PLAYWRIGHT = ("playwright==1.66.1",)
ZSH = ("zsh==5.9",)
KAFKA_CLIENT = ("confluent-kafka==2.16.1",)
RAY = ("ray[data]==2.61.0",)
MOTO = ("moto[glue]==5.2.7",)

JAVA = ("openjdk==17.0.18",)
MAVEN = (*JAVA, "maven==3.9.16")
MAVEN_DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
SPARK = ("pyspark==4.1.2",)
SPARK_JARS = ("io.delta:delta-spark_4.1_2.13:4.4.1", "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0")
# Spark itself brings the rest of those jars' dependencies.
SPARK_JAR_GROUPS = ("io.delta", "io.unitycatalog", "org.apache.iceberg")
JDBC_DRIVERS = ("org.postgresql:postgresql:42.7.7", "org.xerial:sqlite-jdbc:3.53.2.1")
FLIGHT_SQL_JDBC = ("org.apache.arrow:flight-sql-jdbc-driver:18.3.0",)
ICEBERG_REST_JARS = (
    "org.apache.iceberg:iceberg-core:1.12.0",
    "org.apache.iceberg:iceberg-core:1.12.0:tests",
    "org.eclipse.jetty.ee10:jetty-ee10-servlet:12.1.12",
    "org.xerial:sqlite-jdbc:3.53.2.1",
)
KAFKA_JARS = ("org.apache.kafka:kafka_2.13:4.1.2",)
SPARK_35 = ("pyspark==3.5.10",)
# There is no bundle for Spark 4.
HUDI_JARS = ("org.apache.hudi:hudi-spark3.5-bundle_2.12:1.2.0",)
