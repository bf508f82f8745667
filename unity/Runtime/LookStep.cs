using System.Collections;
using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Shows one target for a check or a recentring, until Capture has measured the look at it.</summary>
    sealed class LookStep : Step
    {
        const float FindS = 1;  // for the wearer to find a target that appears unannounced
        static readonly Vector3 AheadM = new Vector3(0, 0, 1);

        public LookStep(EyeSession session, SessionStep kind) : base(session, kind) { }

        protected override IEnumerable Perform()
        {
            session.ShowTarget(AheadM);
            foreach (object frame in Wait(FindS))
                yield return frame;
            string subject = Result.Step == SessionStep.Recentre ? "eyetrack_vr.recentre" : "eyetrack_vr.check";
            Link.Notify(subject, new Dictionary<string, object> { ["mm_pos"] = Millimetres(AheadM) });
        }

        protected override void ReadAnswer(string subject, Dictionary<string, object> fields)
        {
            if (subject != "eyetrack_vr.look.result")
                return;
            var offsetsDeg = Fields.At(fields, "offsets_deg") as IDictionary;
            if (offsetsDeg != null && offsetsDeg.Count > 0)
                Result.ErrorDeg = (float)offsetsDeg.Values.Cast<object>().Max(offset => Fields.Number(offset));
            if (true.Equals(fields["successful"]))
                End(true, answer: fields);
            else
                EndRefused(fields);
        }
    }
}
