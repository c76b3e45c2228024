<!--
  Fetches CoreNLP's official jars and its English models:  mvn -f corenlp.xml
  Add -Dmodels=german (or chinese, french, italian, spanish) for another language's models too.
  CoreNLP is under the GPL. graphtext ships none of it, and runs it as a separate program.
-->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>graphtext</groupId>
  <artifactId>fetch-corenlp</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <properties>
    <corenlp.version>4.5.10</corenlp.version>
    <outputDirectory>${user.home}/.cache/graphtext/corenlp</outputDirectory>
  </properties>

  <dependencies>
    <dependency>
      <groupId>edu.stanford.nlp</groupId>
      <artifactId>stanford-corenlp</artifactId>
      <version>${corenlp.version}</version>
    </dependency>
    <dependency>
      <groupId>edu.stanford.nlp</groupId>
      <artifactId>stanford-corenlp</artifactId>
      <version>${corenlp.version}</version>
      <classifier>models</classifier>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>another-language</id>
      <activation>
        <property><name>models</name></property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>edu.stanford.nlp</groupId>
          <artifactId>stanford-corenlp</artifactId>
          <version>${corenlp.version}</version>
          <classifier>models-${models}</classifier>
        </dependency>
      </dependencies>
    </profile>
  </profiles>

  <build>
    <defaultGoal>org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies</defaultGoal>
  </build>
</project>
