import com.pixelmed.dicom.AttributeList;
import com.pixelmed.validate.DicomSRValidator;
import java.util.Scanner;

/** For each path on standard input, prints what PixelMed finds in that report, and then a line with a full stop. */
class ValidateReports {
    public static void main(String[] arguments) throws Exception {
        var validator = new DicomSRValidator();
        var paths = new Scanner(System.in, "UTF-8");
        while (paths.hasNextLine()) {
            var report = new AttributeList();
            report.read(paths.nextLine());
            System.out.println(validator.validate(report));
            System.out.println(".");
        }
    }
}
