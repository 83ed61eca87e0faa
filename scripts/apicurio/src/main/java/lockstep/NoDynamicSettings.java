package lockstep;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.ArrayList;
import javax.enterprise.context.ApplicationScoped;
import javax.enterprise.inject.Produces;

/** Takes the place of the index of settings, which pom.xml leaves out. */
@ApplicationScoped
public class NoDynamicSettings {
    @Produces
    public DynamicConfigPropertyList settings() {
        DynamicConfigPropertyList list = new DynamicConfigPropertyList();
        list.setDynamicConfigProperties(new ArrayList<>());
        return list;
    }
}
